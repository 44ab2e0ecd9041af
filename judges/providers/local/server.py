"""The process that serves one GGUF file on loopback: `server.py FILE SLOTS THREADS`.

It prints its address, and ends when its standard input closes, so it cannot outlive the grader.
"""

import os
import sys

import xllamacpp


def serve(path: str, slots: int, threads: int) -> None:
    params = xllamacpp.CommonParams()
    params.model.path = path
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.n_parallel = slots
    params.n_ctx = 0  # The model's own context, or as much of it as fits in memory.
    params.kv_unified = False
    params.ctx_shift = False  # A prompt that is too long must fail, not lose its beginning.
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.cache_ram_mib = 0
    if all(device["name"] == "CPU" for device in xllamacpp.get_device_info()):
        # On a CPU, flash attention writes tokens three times more slowly, and batching twice.
        params.flash_attn_type = 0
        params.n_parallel = 1
    params.ui = params.warmup = False
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)  # Without waiting for a reply that nobody will read.


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
