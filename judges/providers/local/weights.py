"""The GGUF file for a `local/` model: the user's own, or one fetched from the Hugging Face hub."""

import logging
import os
import re
from pathlib import Path

import filelock
import platformdirs

from judges.core.errors import InputError
from judges.core.panel import LOCAL
from judges.core.wording import listed

log = logging.getLogger(__name__)

_SETTINGS_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
_PREFERRED = ("q4_k_m", "q8_0", "")


def gguf_file(model: str) -> Path:
    """Download and convert once; afterwards this needs no network.

    A hub name is `owner/repository`, with `:Q5_K_M` or the like to choose among GGUF files.
    """
    name = model.removeprefix(LOCAL)
    if name.lower().endswith(".gguf"):
        return Path(name)
    if not re.fullmatch(r"[\w.-]+/[\w.-]+(:[\w.-]+)?", name):
        raise InputError(f'"{model}" should be local/OWNER/REPOSITORY, or local/PATH.gguf.')
    folder = Path(os.environ.get("JUDGES_CACHE") or platformdirs.user_cache_dir("judges")) / "models"
    path = folder / f"{re.sub('[/:]', '--', name)}.gguf"
    try:
        with filelock.FileLock(f"{path}.lock"):
            if not path.exists():
                draft = path.with_suffix(".part")
                draft.unlink(missing_ok=True)
                _fetch(name, draft)
                draft.replace(path)
    except InputError:
        raise
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the system's.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name} could not be fetched from the Hugging Face hub ({cause}). Check the name and the network, "
            "or seat a file that you have: `model: local/PATH.gguf`."
        ) from None
    return path


def _fetch(name: str, target: Path) -> None:
    from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download

    from judges.providers.local.convert import convert, require_convertible

    repository, _, variant = name.partition(":")
    log.info(f"Fetching {name}. It is kept in {target.parent} for later runs.")
    names = list_repo_files(repository)
    whole = [file for file in names if file.endswith(".gguf") and not re.search(r"-of-\d+|mmproj", file)]
    if whole or variant:
        wanted = (variant.lower(),) if variant else _PREFERRED
        file = next((file for part in wanted for file in whole if part in file.lower()), None)
        if file is None:
            raise InputError(f'{repository} has no single GGUF file for "{variant}". It has: {listed(whole)}.')
        Path(hf_hub_download(repository, file, local_dir=target.parent / ".downloads")).replace(target)
        return
    settings = Path(snapshot_download(repository, allow_patterns=_SETTINGS_FILES))
    require_convertible(name, settings)  # Before gigabytes are fetched.
    convert(Path(snapshot_download(repository, allow_patterns=[*_SETTINGS_FILES, "model*.safetensors"])), target)
