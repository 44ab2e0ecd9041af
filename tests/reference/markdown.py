def table(heads, rows):
    """Nothing, if there are no rows."""
    lines = [_row(heads), "|" + "---|" * len(heads), *map(_row, rows)]
    return "\n".join(lines) if rows else ""


def link(name):
    """To the heading `name` on the same page."""
    return f"[`{name}`](#{name.lower().replace('.', '')})"


def _row(cells):
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"
