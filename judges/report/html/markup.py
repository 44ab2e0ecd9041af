"""Untrusted Markdown and LaTeX as inert HTML.

Raw HTML, links and images stay text. Formulas become MathML, which browsers draw with no script or font.
"""

import html
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt

Highlight = tuple[int, int, str]
"""Start, stop, and a name of letters and digits."""

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .enable("table")
    .disable(["link", "image", "autolink", "reference", "code", "lheading"])
)
_MATHML = nh3.Cleaner(
    tags=set(
        "math mrow mi mn mo mtext mspace msub msup msubsup mfrac msqrt mroot mover munder munderover mtable mtr mtd "
        "mstyle mpadded mphantom menclose".split()
    ),
    attributes={
        "*": set("display displaystyle stretchy fence form accent linethickness columnalign mathvariant".split()),
        "mspace": {"width"},
    },
)
_DISPLAYED = "equation|align|gather|multline|eqnarray|displaymath"
_CODE_OR_MATH = re.compile(
    r"(?P<code>^```.*?^```|`[^`\n']+`|\\[\\$])"
    rf"|\$\$(?P<a>.+?)\$\$|\\\[(?P<b>.+?)\\\]|(?P<c>\\begin\{{(?P<name>(?:{_DISPLAYED})\*?)\}}.+?\\end\{{(?P=name)\}})"
    r"|\\\((?P<d>.{1,2000}?)\\\)|\$(?P<e>(?:[^$\\\n]|\\.|\n(?!\n)){1,2000})\$(?!\d)",
    re.S | re.M,
)
#: The text-mode LaTeX that proofs use most, as Markdown. The rest shows as it was written.
_TEXT_MODE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\(?:sub)*section\*?\{([^{}]*)\}", r"\n### \1\n"),
        (r"\\(?:textbf|paragraph)\{\s*([^{}]*?)\s*\}", r"**\1**"),
        (r"\\(?:emph|textit)\{\s*([^{}]*?)\s*\}", r"*\1*"),
        (
            r"\\begin\{(theorem|lemma|proposition|corollary|claim|definition|remark|proof)\*?\}",
            lambda m: f"\n\n**{m[1].title()}.** ",
        ),
        (
            r"\\(?:begin|end)\{(?:itemize|enumerate|document)\}|\\end\{(?:theorem|lemma|proposition|corollary|claim|definition|remark|proof)\*?\}",
            "\n\n",
        ),
        (r"[ \t]*\\item\b", "\n- "),
        (r"\\(?:noindent|medskip|bigskip|smallskip)\b|\\label\{[^{}]*\}", ""),
    )
]
# Private-use characters carry formulas and highlights through Markdown.
_SLOT, _END = "\ue000", "\ue001"
_TAG_OR_SLOT = re.compile(f"(<[^>]*>|{_SLOT}[^{_END}]*{_END})")
_LINE_MARKUP = re.compile(r"^(?:[-*>]|#+|\d+\.) +", re.M)
_LONGEST_FORMULA = 5000


def rendered(text: str, highlights: Sequence[Highlight] = ()) -> str:
    body = text.find(r"\begin{document}")
    if body > 0 and r"\documentclass" in text[:body] and "```" not in text[:body]:
        preamble = verbatim(
            text[:body], [(start, min(stop, body), name) for start, stop, name in highlights if start < body]
        )
        rest = [(max(0, start - body), stop - body, name) for start, stop, name in highlights if stop > body]
        return f"<details><summary>LaTeX preamble</summary>{preamble}</details>{rendered(text[body:], rest)}"
    formulas = _formulas(text)
    source = _with_slots(text, formulas, highlights)
    if "\\" in source:
        for pattern, replacement in _TEXT_MODE:
            source = pattern.sub(replacement, source)
    return "".join(_filled(_MARKDOWN.render(source), formulas))


def inline(text: str) -> str:
    """A sentence or two: formulas, but no Markdown."""
    formulas = _formulas(text)
    return "".join(_filled(html.escape(_with_slots(text, formulas, ())), formulas))


def verbatim(text: str, highlights: Sequence[Highlight] = ()) -> str:
    source = _with_slots(text, [], highlights)
    return f"<pre>{''.join(_filled(html.escape(source), []))}</pre>"


def _formulas(text: str) -> list[re.Match[str]]:
    return [match for match in _CODE_OR_MATH.finditer(text) if not match["code"]]


def _with_slots(text: str, formulas: list[re.Match[str]], highlights: Sequence[Highlight]) -> str:
    """A highlight that ends within a formula grows to hold all of it."""
    text = re.sub(f"[{_SLOT}{_END}]", "\ufffd", text)
    edits = [(match.start(), match.end(), f"={number}") for number, match in enumerate(formulas)]
    for start, stop, name in highlights:
        if lead := _LINE_MARKUP.match(text, start, stop):  # Markdown needs it at the very start of its line.
            start = lead.end()
        start = next((match.start() for match in formulas if match.start() < start < match.end()), start)
        stop = next((match.end() for match in formulas if match.start() < stop < match.end()), stop)
        edits += [(start, start, f"+{name}"), (stop, stop, f"/{name}")]
    pieces, reached = [], 0
    for start, stop, slot in sorted(edits):
        pieces += [text[reached:start], _SLOT, slot, _END]
        reached = stop
    return "".join([*pieces, text[reached:]])


def _filled(markup: str, formulas: list[re.Match[str]]) -> Iterator[str]:
    active: list[str] = []
    for piece in _TAG_OR_SLOT.split(markup):
        kind, name = (piece[1], piece[2:-1]) if piece.startswith(_SLOT) else ("", "")
        if piece.startswith("<"):
            yield re.sub(r' (class|style)="[^"]*"', "", piece)
        elif kind in ("+", "/"):
            active = [*active, name] if kind == "+" else [each for each in active if each != name]
        else:
            content = _formula(formulas[int(name)]) if kind else piece
            yield f'<mark data-quotes="{" ".join(active)}">{content}</mark>' if active and content.strip() else content


def _formula(match: re.Match[str]) -> str:
    is_inline = bool(match["d"] or match["e"])
    latex = next(filter(None, match.group("a", "b", "c", "d", "e")))
    return _mathml(latex.strip(), is_inline) or f'<code class="latex">{html.escape(match[0])}</code>'


@lru_cache(maxsize=100_000)
def _mathml(latex: str, is_inline: bool) -> str | None:
    if len(latex) > _LONGEST_FORMULA or latex.replace(r"\{", "").count("{") != latex.replace(r"\}", "").count("}"):
        return None
    latex = re.sub(
        r"\\(?:label|tag)\{[^{}]*\}|\\(?:nonumber|notag)\b|\\(?:begin|end)\{(?:equation|displaymath)\*?\}", "", latex
    )
    latex = re.sub(r"\{(?:aligned|align|gathered|gather|multline|eqnarray|split)\*?\}", "{align*}", latex)
    try:
        markup = convert(latex, display="inline" if is_inline else "block")
    except Exception:  # It has an exception for each kind of malformed formula, and no base class for them.
        return None
    if re.search(r">\\[A-Za-z]", markup):  # A command that it does not know.
        return None
    return _MATHML.clean(markup)
