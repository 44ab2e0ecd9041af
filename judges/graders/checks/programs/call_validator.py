"""Runs in a second sandbox: gives the result to a problem's validator, and prints what that says as JSON."""

import importlib
import json
import os
import sys
from pathlib import Path


def main() -> None:
    verdict = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.set_int_max_str_digits(0)
    sys.path.append("validators")
    request = json.loads(Path("_request.json").read_text(encoding="utf-8"))
    if request["has_sage"]:  # Sage has a Python of its own, which our packages would break.
        del os.environ["PYTHONPATH"]
    said = importlib.import_module(f"validators.{request['validator']}").validate(request["solution"])
    parts = {
        name: said.get(name) if isinstance(said, dict) else getattr(said, name, None)
        for name in ("valid", "message", "metrics")
    }
    with verdict:
        json.dump(parts, verdict, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))


if __name__ == "__main__":
    main()
