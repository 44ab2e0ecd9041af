"""What a Python file imports, found without running it."""

import ast
from functools import lru_cache


@lru_cache(maxsize=256)
def imports_of(source: str, *, only_certain: bool = False) -> frozenset[str]:
    """The dotted names, with the leading dots of a relative import. `from a import b` gives `a` and `a.b`.

    `only_certain` leaves out those within a function, an `if` or a `try`, which may never be needed.
    """
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return frozenset()
    names: set[str] = set()
    for node in module.body if only_certain else ast.walk(module):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = "." * node.level + (node.module or "")
            names.update([parent], (f"{parent}{'.' if node.module else ''}{alias.name}" for alias in node.names))
    return frozenset(names)
