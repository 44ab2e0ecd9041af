"""The direct backend: OpenAI's chat API over aiohttp. It costs a small part of litellm's CPU and start-up time."""

import asyncio
import ssl
import urllib.request
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from judges.core.errors import InputError, PendingError
from judges.core.exchange import Failure, Reply, Request, compact_json
from judges.core.panel import Judge
from judges.core.record import Json
from judges.providers import credentials, failures
from judges.providers.connections import new_session, read_chat
from judges.providers.models import ModelInfo
from judges.providers.replies import ReplyReader
from judges.providers.routing import PLAIN_PARAMS

if TYPE_CHECKING:
    from aiohttp import ClientSession

_PATH = "/chat/completions"


class HttpBackend:
    """For the judges that `routing.is_direct` accepts."""

    def __init__(self, judge: Judge, info: ModelInfo) -> None:
        self._judge = judge
        self._reader = ReplyReader(judge, info)
        self._session: ClientSession | None = None
        self._headers: dict[str, str] = {}
        self._url = _chat_url(judge.api_base or "")
        self._settings: Json = {
            "model": "local" if judge.is_local else judge.model.partition("/")[2],
            **{name: value for name, value in judge.params.items() if name in PLAIN_PARAMS and value is not None},
            **({"stream": True, "stream_options": {"include_usage": True}} if judge.stream else {}),
            **(judge.params.get("extra_body") or {}),
        }

    async def start(self) -> None:
        import aiohttp

        try:
            key = credentials.api_key(self._judge)
        except InputError as error:
            raise PendingError(str(error)) from None
        # They go with each request. A session's own headers would be sent to a proxy too, unencrypted.
        self._headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}
        self._headers |= {name.lower(): str(value) for name, value in self._judge.headers.items()}
        self._session = new_session(
            ssl=_tls() if self._url.startswith("https:") else True,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=failures.CONNECT_SECONDS),
            proxy=_proxy(self._url),
        )

    async def send(self, request: Request) -> Reply | Failure:
        assert self._session is not None
        body = self._body(request)
        try:
            posting = self._session.post(self._url, data=body, headers=self._headers)
            async with asyncio.timeout(self._judge.timeout), posting as response:
                return await read_chat(response, self._reader)
        except Exception as error:
            return failures.from_exception(error, self._judge)

    def _body(self, request: Request) -> bytes:
        """Joined from parts that are already JSON, unless `extra_body` overrides one of them."""
        if self._settings.keys() & {"messages", *request.options}:
            return compact_json(request.options | {"messages": request.messages_to_send()} | self._settings).encode()
        messages = f'"messages":[{",".join(request.messages_as_json())}]'
        parts = (compact_json(self._settings)[1:-1], request.options_as_json()[1:-1], messages)
        return f"{{{','.join(filter(None, parts))}}}".encode()

    async def close(self) -> None:
        if self._session:
            await self._session.close()


def _chat_url(api_base: str) -> str:
    parts = urlsplit(api_base)
    return parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()


def _proxy(url: str) -> str | None:
    """From HTTPS_PROXY, NO_PROXY and their kin. aiohttp would look them up again for each request, in a thread."""
    parts = urlsplit(url)
    if parts.hostname in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(parts.netloc):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _tls() -> ssl.SSLContext:
    """Trusts the system's authorities and SSL_CERT_FILE, and certifi's too, as some Python builds find no others."""
    import certifi

    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context
