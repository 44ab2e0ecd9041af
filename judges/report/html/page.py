"""One self-contained HTML file from a template."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from judges.core.rubric import STANDARD_KEYS
from judges.report.html.markup import rendered

_TEMPLATES = Path(__file__).parent / "templates"

JINJA = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
JINJA.globals["standard_keys"] = STANDARD_KEYS
JINJA.filters["rendered"] = lambda text: Markup(rendered(text or ""))


def page(name: str, **variables: object) -> str:
    """`name.html` with its styles and script inside. Its Content-Security-Policy allows only that script."""
    script = (_TEMPLATES / f"{name}.js").read_text(encoding="utf-8")
    fingerprint = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{fingerprint}'"
    return JINJA.get_template(f"{name}.html").render(variables, script=Markup(script), policy=policy)
