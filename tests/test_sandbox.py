"""The sandbox's guards, tried against files and listeners that these tests make."""

import os
import re
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from judges.core.execution import Limits
from judges.sandbox.python import run_python
from tests.conftest import ROOT, wait_until, write

pytestmark = pytest.mark.sandbox


def attempt(code, files=None, **limits):
    return run_python(code, files or {}, Limits(**limits))


@pytest.mark.slow
def test_the_mathematics_packages_and_the_submissions_own_modules_load():
    code = "import sympy, mpmath, numpy, scipy.linalg, networkx, lib.mine; print(sympy.factorint(lib.mine.N))"
    assert attempt(code, {"lib/mine.py": b"N = 289"}).stdout == "{17: 2}\n"


def test_each_call_starts_afresh():
    code = (
        "import os; print(open('a').read(), os.path.exists('/tmp/b')); open('a', 'w').write('new'); open('/tmp/b', 'w')"
    )
    assert [attempt(code, {"a": b"old"}).stdout for _ in range(2)] == ["old False\n"] * 2


def test_the_scratch_folder_holds_only_what_it_was_given():
    assert attempt("import os; print(sorted(os.listdir()))", {"a": b""}).stdout == "['_run.py', 'a']\n"


def test_there_is_no_network():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = attempt(f"import socket; socket.create_connection({listener.getsockname()}, 2)")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "ConnectionRefusedError" in result.stderr


def test_keys_and_the_users_files_are_out_of_sight(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "a-secret-value")
    paths = [str(write("diary.txt", "private").resolve()), str(ROOT / "pyproject.toml")]
    result = attempt(
        f"import os, glob; print([os.path.exists(path) for path in {paths}], os.environ)\n"
        "for path in glob.glob('/proc/[0-9]*/environ'):\n"
        "    try: print(open(path).read())\n"
        "    except OSError: pass"
    )
    assert result.stdout.startswith("[False, False]")
    assert "a-secret-value" not in result.stdout


def test_only_scratch_folders_can_be_written():
    code = (
        "import os, sympy\n"
        "places = ['/', '/usr/bin', '/dev', '/sandbox-input', os.path.dirname(sympy.__file__), '.', '/tmp']\n"
        "print([place for place in places if os.access(place, os.W_OK)])"
    )
    assert attempt(code).stdout == "['.', '/tmp']\n"


@pytest.mark.slow
def test_time_is_limited_and_no_process_outlives_the_call():
    mark = f"1000.{uuid.uuid4().int % 10**9}"
    code = f"import subprocess; subprocess.Popen(['sleep', '{mark}'], start_new_session=True)\n"
    code += "print('began')\nwhile True: pass"
    result = attempt(code, seconds=2)
    assert (result.stdout, result.stopped_by) == ("began\n", "the time limit of 2 s")
    wait_until(lambda: not any(mark in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"])), 20)


@pytest.mark.slow
def test_memory_is_limited_for_one_process_and_for_all_together():
    assert "MemoryError" in attempt("bytearray(300 * 2**20)", memory_mb=200).stderr
    together = "import os, time; os.fork(); os.fork(); held = b'x' * (90 * 2**20); time.sleep(30)"
    assert attempt(together, memory_mb=200).stopped_by == "the memory limit of 200 MB"


def test_processes_are_limited():
    code = "import subprocess\nfor started in range(40): subprocess.Popen(['sleep', '5']); print(started)"
    result = attempt(code, processes=12)
    assert "BlockingIOError" in result.stderr
    assert 3 < len(result.stdout.split()) < 12


@pytest.mark.slow
@pytest.mark.parametrize("folder", [".", "/tmp", "/dev/shm"])
def test_disk_is_limited(folder):
    code = f"import pathlib\nfor n in range(40): pathlib.Path('{folder}', str(n)).write_bytes(b'x' * 2**19)"
    assert "No space left" in attempt(code, disk_mb=8).stderr


def test_long_output_keeps_its_ends_and_says_so():
    printed = attempt("print('first', 'x' * 10**6, 'last')", output_bytes=1000).stdout
    assert (printed[:5], printed[-5:]) == ("first", "last\n")
    assert re.search(r"999,01\d bytes of output left out", printed)
    assert attempt("while True: print('x' * 10**6)").stopped_by == "the limit on output"


def test_nothing_is_left_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    attempt("open('made', 'w')", {"given": b""})
    assert not list(Path(tmp_path).iterdir())


@pytest.mark.slow
def test_programs_take_turns_on_the_cores_that_the_process_may_use():
    code = "from judges.sandbox import process; print(process.CORES)"
    one_core = lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # noqa: E731
    assert subprocess.check_output([sys.executable, "-c", code], preexec_fn=one_core, text=True) == "1\n"
