"""docs/cli.md, made from the commands' own help: `uv run python -m tests.cli_reference`."""

from pathlib import Path

from typer.testing import CliRunner

from judges.cli import app

PATH = Path(__file__).parent.parent / "docs" / "cli.md"


def reference():
    parts = ["# Commands\n\nGenerated from `--help`."]
    for command in app.registered_commands:
        shown = CliRunner().invoke(app, [command.name, "--help"], terminal_width=100).stdout
        parts.append(f"## {command.name}\n\n```text\n{shown}```")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PATH.write_text(reference(), encoding="utf-8")
