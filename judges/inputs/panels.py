"""A panel, from `panel.yaml`."""

from pathlib import Path

from judges.domain.digests import digest
from judges.domain.errors import InputError
from judges.domain.panel import LOCAL, Judge, Panel
from judges.inputs import files
from judges.inputs.settings import parse_yaml, validate

_SAMPLES, _SAMPLE_BYTES = 64, 65_536


def read_panel(path: Path) -> Panel:
    settings = parse_yaml(files.read_text(path), str(path), typed=True)
    if not isinstance(settings, dict):
        raise InputError(f"{path}: a panel begins with `judges:`, then lists each judge's name and model.")
    panel = validate(Panel, settings, str(path))
    return Panel(judges=tuple(_with_weights(judge, path) for judge in panel.judges))


def _with_weights(judge: Judge, panel_path: Path) -> Judge:
    """Find a local judge's GGUF file, beside the panel or from the working folder."""
    if not (judge.is_local and judge.model.lower().endswith(".gguf")):
        return judge
    given = Path(judge.model.removeprefix(LOCAL)).expanduser()
    path = next((path for path in (panel_path.parent / given, given) if path.is_file()), None)
    if path is None:
        raise InputError(f'{panel_path}, judge "{judge.name}", "model": there is no file {given}.')
    return judge.model_copy(update={"model": f"{LOCAL}{path.resolve()}", "weights": _fingerprint(path)})


def _fingerprint(path: Path) -> str:
    """Samples the file: hashing tens of gigabytes would delay every run, even a finished one."""
    size = path.stat().st_size
    samples = [str(size).encode()]
    with path.open("rb") as file:
        for part in range(_SAMPLES):
            file.seek(size * part // _SAMPLES)
            samples.append(file.read(_SAMPLE_BYTES))
    return digest(b"".join(samples))
