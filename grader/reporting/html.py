"""Self-contained HTML in which every value is escaped."""

import base64
import hashlib
import re
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape

from grader.model.result import sum_points
from grader.reporting import feedback
from grader.util.text import escape_control_characters, format_count

_TEMPLATES = Path(__file__).with_name("templates")


def render_page(template: str, **values: object) -> str:
    """Render `templates/{template}.html` with `values`."""
    return create_environment().get_template(f"{template}.html").render(values)


@cache
def create_environment() -> jinja2.Environment:
    """Return the environment of the report templates, which escapes every value."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_finalize_value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    style = (_TEMPLATES / "style.css").read_text(encoding="utf-8")
    checksum = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    environment.globals.update(style=Markup(style), style_checksum=checksum, model=feedback)
    environment.filters.update(count=format_count, prose=_format_prose)
    environment.filters.update(segment=partial(quote, safe=""))
    return environment


def _finalize_value(value: object) -> object:
    if isinstance(value, float):
        return sum_points([round(value, 2)])
    return escape_control_characters(value) if type(value) is str else value


def _format_prose(text: str) -> Markup:
    """Escape `text`, and wrap its backtick spans in code elements."""
    escaped = str(escape(escape_control_characters(text)))
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escaped))
