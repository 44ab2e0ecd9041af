"""PDFs and images as pictures that we drew ourselves, so that a page holds none of their scripts or metadata.

This runs in a capped process.
"""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from judges.core.masking import mask_for
from judges.report.typeset.marks import Highlight, cleared

if TYPE_CHECKING:
    from PIL.Image import Image

_WIDTH = 1500  # pixels; enough to read an index within an index
_MARGIN = 50
_MOST_COLOURS_IN_PRINT = 3000  # Smoothing makes hundreds of shades of each ink.
_PAGE = re.compile(r"^\[Page (\d+)\]\n", re.M)

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in a page's pixels."""


class Passage(NamedTuple):
    """The part of a highlight that is on one page. It is known by its letters and digits alone."""

    page: int
    letters: str
    letters_before: int
    name: str


def passages_in(text: str, highlights: Sequence[Highlight]) -> list[Passage]:
    """`text` is what `inputs.pdf` extracted. Pages count from 0."""
    heads = list(_PAGE.finditer(text))
    found = []
    for head, stop in zip(heads, [*(each.start() for each in heads[1:]), len(text)], strict=False):
        for each in highlights:
            start = max(each.start, head.end())
            if letters := _letters(text[start : min(each.stop, stop)]):
                found.append(Passage(int(head[1]) - 1, letters, len(_letters(text[head.end() : start])), each.name))
    return found


def image_address(content: bytes) -> str:
    """A `data:` address for an image, or for the first page of a PDF."""
    import pypdfium2
    from PIL import Image

    if b"%PDF-" in content[:1024]:
        return _address(_drawn(pypdfium2.PdfDocument(content)[0], most_scale=3))
    image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP")).convert("RGBA")
    image.thumbnail((_WIDTH, 2 * _WIDTH))
    return _address(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))


def pdf_pages(content: bytes, numbers: range, passages: Sequence[Passage], masked: str | None) -> tuple[list[str], int]:
    """The HTML of these pages, and how many the file has. The name of the solver `masked` is blacked out."""
    import pypdfium2

    document = pypdfium2.PdfDocument(content)
    pages = [
        _page(document[number], number, [each for each in passages if each.page == number], masked)
        for number in numbers
        if number < len(document)
    ]
    return pages, len(document)


def _page(page: Any, number: int, passages: list[Passage], masked: str | None) -> str:
    """The picture, under text that cannot be seen but can be selected and searched."""
    image = _drawn(page)
    text = _PageText(page, image.size)
    for edit in mask_for(masked).edits(text.characters) if masked else ():
        for box, _ in text.lines(edit.start, edit.stop):
            image.paste("black", (int(box[0]) - 2, int(box[1]) - 2, int(box[2]) + 3, int(box[3]) + 3))
        text.erase(edit.start, edit.stop)
    marks = [
        f'<rect class="mark" data-quotes="{each.name}" {_placed(box)}></rect>'
        for each in passages
        for box, _ in text.lines(*text.find(each))
    ]
    lines = [
        f'<text x="{left:.0f}" y="{bottom - (bottom - top) / 4:.0f}" font-size="{0.85 * (bottom - top):.0f}" '
        f'textLength="{right - left:.0f}" lengthAdjust="spacingAndGlyphs">{escape(cleared(words))} </text>'
        for (left, top, right, bottom), words in text.lines(0, len(text.characters))
    ]
    return (
        f'<svg class="page" data-place="{number + 1}" viewBox="{_without_margins(image)}" role="group" '
        f'aria-label="Page {number + 1}"><image width="{image.width}" height="{image.height}" '
        f'href="{_address(image)}"></image>{"".join(lines)}{"".join(marks)}</svg>'
    )


class _PageText:
    """A page's characters, with the place of each in its picture."""

    def __init__(self, page: Any, size: tuple[int, int]) -> None:
        from pypdfium2 import PdfPosConv, raw

        self._text, self._to_pixels = page.get_textpage(), PdfPosConv(page, (0, 0, *size, 0)).to_bitmap
        codes = (raw.FPDFText_GetUnicode(self._text, at) for at in range(self._text.count_chars()))
        self.characters = "".join(chr(code) if 10 <= code < 0x110000 else "\n" for code in codes)

    def erase(self, start: int, stop: int) -> None:
        self.characters = self.characters[:start] + "█" * (stop - start) + self.characters[stop:]

    def find(self, passage: Passage) -> tuple[int, int]:
        places = [at for at, character in enumerate(self.characters) if _letters(character)]
        starts = (each.start() for each in re.finditer(re.escape(passage.letters), _letters(self.characters)))
        start = min(starts, key=lambda at: abs(at - passage.letters_before), default=None)
        return (0, 0) if start is None else (places[start], places[start + len(passage.letters) - 1] + 1)

    def lines(self, start: int, stop: int) -> Iterator[tuple[Box, str]]:
        for line in re.compile(r"\S[^\r\n\ufffe]*").finditer(self.characters, start, stop):
            boxes = [self._text.get_charbox(at) for at in range(*line.span()) if not self.characters[at].isspace()]
            lefts, bottoms, rights, tops = zip(*boxes, strict=True)
            xs, ys = zip(
                self._to_pixels(min(lefts), max(tops)), self._to_pixels(max(rights), min(bottoms)), strict=True
            )
            yield (min(xs), min(ys), max(xs), max(ys)), line[0]


def _letters(text: str) -> str:
    """Those beyond the basic plane are left out, since PDFium may give them in two halves."""
    return re.sub(r"[\W_\U00010000-\U0010ffff]+", "", text)


def _placed(box: Box) -> str:
    left, top, right, bottom = box
    return f'x="{left - 3}" y="{top - 3}" width="{right - left + 6}" height="{bottom - top + 6}"'


def _without_margins(image: "Image") -> str:
    """The part of a page to show, so that its print is as large as it can be. A nearly empty page keeps its scale."""
    ink = image.convert("L").point(lambda shade: 255 * (shade < 240))
    left, top, right, bottom = ink.getbbox() or (0, 0, *image.size)
    side, top = max(0, min(left, image.width - right, image.width // 5) - _MARGIN), max(0, top - _MARGIN)
    return f"{side} {top} {image.width - 2 * side} {min(image.height, bottom + _MARGIN) - top}"


def _drawn(page: Any, most_scale: float = 10) -> "Image":
    width, height = page.get_size()
    image: Image = page.render(scale=min(_WIDTH / width, 2 * _WIDTH / height, most_scale)).to_pil().convert("RGB")
    return image


def _address(image: "Image") -> str:
    """Print has few colours, and is smallest and sharpest as a few shades that are kept exactly."""
    content = io.BytesIO()
    if image.getcolors(_MOST_COLOURS_IN_PRINT):
        image.point([round(shade / 51) * 51 for shade in range(256)] * 3).save(content, "WEBP", lossless=True, method=1)
    else:
        image.save(content, "WEBP", quality=60, method=2)
    return f"data:image/webp;base64,{base64.b64encode(content.getvalue()).decode()}"
