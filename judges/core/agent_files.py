"""The files of an outside agent's scratch folder."""

import re
from collections.abc import Mapping

from judges.core.study import Problem

#: The files and folders that coding agents take for their instructions or settings.
_OBEYED = re.compile(
    r"\..*|(agents?|claude|gemini|qwen|context|conventions|crush|warp|skill|memory)(\.(local|override))?\.md"
    r"|copilot-instructions\.md|(opencode|crush)\.jsonc?",
    re.I,
)


def problem_files(problem: Problem) -> dict[str, bytes]:
    """The statement, and nothing that could give the solution away."""
    title = f"# {problem.title}\n\n" if problem.title else ""
    files = {"problem.md": f"{title}{problem.statement}\n".encode()}
    return files | ({"problem.pdf": problem.pdf.content} if problem.pdf else {})


def disarmed(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The same files, with `AGENTS.md` as `_AGENTS.md.txt` and so on: an agent can read them, but obeys none."""
    renamed = {}
    for path, content in files.items():
        name = "/".join(f"_{part}.txt" if _OBEYED.fullmatch(part) else part for part in path.split("/"))
        while name != path and name in files:
            name += ".txt"
        renamed[name] = content
    return renamed
