"""Fetching a local judge's model, from a hub on loopback."""

import json
import shutil
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.constants
import pytest

from judges.core.errors import PendingError
from judges.providers.local import convert, weights
from tests.conftest import sql

SMOL = {
    "config.json": {"model_type": "llama"},
    "tokenizer.json": {"pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]}},
    "tokenizer_config.json": {"chat_template": "{{ messages }}"},
    "model.safetensors": "weights",
    "onnx/model.onnx": "other weights",
}


class Hub(BaseHTTPRequestHandler):
    """It has `server.files` in every repository, and answers the first `server.listing_faults` listings with 404."""

    def do_GET(self):
        hub = self.server
        if self.path.startswith("/api/"):
            hub.listing_faults -= 1
            listing = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in hub.files]
            self.send(listing if hub.listing_faults < 0 and "/tree/" in self.path else None)
        else:
            name = self.path.split("/resolve/")[1].partition("/")[2]
            hub.fetched += [name] * (self.command == "GET")
            self.send(hub.files.get(name))

    do_HEAD = do_GET

    def send(self, content):
        data = json.dumps(content).encode()
        self.send_response(404 if content is None else 200)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{zlib.crc32(data):x}"')
        self.end_headers()
        self.wfile.write(data * (self.command == "GET"))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.files, server.fetched, server.listing_faults = {}, [], 0
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    for name, value in {"ENDPOINT": address, "HUGGINGFACE_CO_URL_TEMPLATE": template}.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("JUDGES_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(weights, "FIRST_WAIT", 0)
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("listing_faults", [0, 99], ids=["listed", "the listing fails"])
def test_only_the_files_that_the_conversion_needs_are_fetched(hub, monkeypatch, listing_faults):
    hub.files, hub.listing_faults = SMOL, listing_faults
    monkeypatch.setattr(convert, "convert", lambda folder, target: shutil.copy(folder / "model.safetensors", target))
    assert weights.gguf_file("local/owner/smol").read_text() == '"weights"'
    assert sorted(hub.fetched) == ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def test_a_failed_fetch_is_tried_again_and_a_fetched_model_is_kept(hub):
    hub.files, hub.listing_faults = {"m-F16.gguf": "large", "m-Q4_K_M.gguf": "small"}, 2
    assert [weights.gguf_file("local/owner/m-GGUF").read_text() for _ in range(2)] == ['"small"'] * 2
    assert hub.fetched == ["m-Q4_K_M.gguf"]
    with pytest.raises(PendingError, match='no single GGUF file for "Q2"'):
        weights.gguf_file("local/owner/m-GGUF:Q2")


def test_a_judge_whose_model_cannot_be_had_stays_pending_while_the_others_work(hub, study):
    hub.listing_faults = 99
    study.panel("hosted", {"name": "lost", "model": "local/owner/gone", "api_base": None})
    assert "owner/gone could not be fetched" in study.grade(exits=3).stderr
    assert sql("SELECT judge, status FROM reviews ORDER BY 1") == [("hosted", "complete"), ("lost", "pending")]
