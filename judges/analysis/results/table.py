"""A table of text, ready to be read on a terminal, in a notebook or in a paper."""

import html
import re
from dataclasses import dataclass

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "→": r"$\to$",
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    labels: int = 1
    """How many leading columns hold names. The rest hold figures, and are set flush right."""

    def to_markdown(self) -> str:
        def line(cells: list[str]) -> str:
            return "| " + " | ".join(markdown_text(cell) for cell in cells) + " |"

        rule = "|" + "|".join("---" if at < self.labels else "--:" for at in range(len(self.columns))) + "|"
        return "\n".join([f"**{markdown_text(self.title)}**", "", line(self.columns), rule, *map(line, self.rows)])

    def to_latex(self) -> str:
        """Needs the package `booktabs`."""

        def line(cells: list[str]) -> str:
            return " & ".join(map(_latex_text, cells)) + r" \\"

        alignment = "l" * self.labels + "r" * (len(self.columns) - self.labels)
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{_latex_text(self.title)}}}"]
        head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(self.columns), r"\midrule"]
        return "\n".join([*opening, *head, *map(line, self.rows), r"\bottomrule", r"\end{tabular}", r"\end{table}"])

    def to_html(self) -> str:
        import pandas as pd

        frame = pd.DataFrame(self.rows, columns=self.columns)
        with pd.option_context("display.max_colwidth", None):
            return f"<h4>{html.escape(self.title)}</h4>{frame.to_html(index=False, border=0)}"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\|*_`<\[$])", r"\\\1", " ".join(text.split()))


def _latex_text(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in " ".join(text.split()))
    return re.sub(r'"([^"]*)"', r"``\1''", escaped)
