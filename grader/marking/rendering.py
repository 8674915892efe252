"""Students' Markdown, maths, HTML and code as HTML that runs no script and loads nothing."""

import re
import time
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any
from xml.etree import ElementTree

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer
from pygments.token import STANDARD_TYPES

from grader.submission.answer_parts import DATA_URL, Part
from grader.util.text import escape_control_characters

_MAX_RENDERED_LENGTH = 50_000  # Longer text is shown plain, which keeps the server responsive.
_MAX_FORMULA_LENGTH = 3000
_MAX_LINE_COUNT = 5000
_MAX_PART_COUNT = 2000
_MAX_RENDER_SECONDS = 1.0  # Of CPU for one answer. Its remaining parts are shown plain.
# The parsers take quadratic time on unclosed `$$` and tags.
_MAX_DELIMITER_COUNT = 200
_MAX_TAG_COUNT = 10_000
_TRUNCATED = "[Truncated: see the student's files.]"
_HTML_TAGS = """
    b blockquote br caption code dd del div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p
    pre s small span strong sub sup table tbody td tfoot th thead tr u ul
"""
_MATHML_TAGS = """
    math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow
    ms mspace msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover
"""
_MATHML_ATTRIBUTES = """
    accent accentunder columnalign display displaystyle fence form largeop linethickness mathvariant
    movablelimits scriptlevel stretchy
"""
_TAGS = {*_HTML_TAGS.split(), *_MATHML_TAGS.split()}
_UNKNOWN_TAG = re.compile(rf"<(?!/?(?:{'|'.join(_HTML_TAGS.split())}|a|center|font)[\s/>])", re.I)
_CHARACTER_REFERENCE = re.compile(r"&amp;(#x[0-9A-Fa-f]{2,6};)")


def render_markdown(text: str) -> Markup:
    """Return the Markdown `text` as sanitized HTML, with LaTeX as MathML."""
    urls: list[str] = []

    def shorten_url(match: re.Match[str]) -> str:
        urls.append(match[0])
        return f"data:image/png;base64,{len(urls) - 1}"

    text = escape_control_characters(DATA_URL.sub(shorten_url, text))
    if len(text) > _MAX_RENDERED_LENGTH or text.count("$$") > _MAX_DELIMITER_COUNT:
        return _render_plain(text)
    html = _create_cleaner().clean(_create_parser().render(text))
    sources = {f'src="data:image/png;base64,{i}"': f'src="{url}"' for i, url in enumerate(urls)}
    return Markup(re.sub(r'src="data:[^"]*"', lambda match: sources.pop(match[0], ""), html))


def render_part(part: Part) -> Markup:
    """Return one `part` of an answer as HTML."""
    match part.kind:
        case "markdown":
            return render_markdown(part.content)
        case "code":
            return Markup('<pre class="code">{}</pre>').format(_highlight_code(part.content))
        case "image":
            return Markup('<p><img alt="Figure" src="{}"></p>').format(part.content)
        case "html" if part.content.count("<") <= _MAX_TAG_COUNT:
            html = _create_cleaner().clean(part.content)
            if "<img" in html or nh3.clean(html, tags=set()).strip():
                return Markup(html)
    return _render_plain(part.text or part.content)


def render_parts(parts: Sequence[Part], show_names: bool) -> Markup:
    """Return `parts` as HTML in bounded time. File names appear only if `show_names` is true."""
    pieces, deadline = [], time.thread_time() + _MAX_RENDER_SECONDS
    for part in parts[:_MAX_PART_COUNT]:
        if part.kind == "label":
            name = escape_control_characters(part.content) if show_names else "one of several files"
            pieces.append(Markup('<p class="eyebrow">In {}</p>').format(name))
        elif part.kind == "image" or time.thread_time() < deadline:
            pieces.append(render_part(part))
        else:
            pieces.append(_render_plain(part.text or part.content))
    return Markup().join(pieces + [_render_plain(_TRUNCATED)] * (len(parts) > _MAX_PART_COUNT))


def _render_plain(text: str) -> Markup:
    return Markup('<pre class="output">{}</pre>').format(escape_control_characters(text))


def highlight_lines(code: str) -> list[Markup]:
    """Return each line of the Python `code` as highlighted HTML."""
    *lines, rest = [*code.split("\n", _MAX_LINE_COUNT), ""][: _MAX_LINE_COUNT + 1]
    html = _highlight_code("\n".join(lines)).split("\n")
    return html + [escape(_TRUNCATED)] * bool(rest)


def _highlight_code(code: str) -> Markup:
    code = escape_control_characters(code)
    if len(code) > _MAX_RENDERED_LENGTH:
        return escape(code)
    html = highlight(code, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return Markup(html.removesuffix("\n"))


@lru_cache(maxsize=1024)
def _render_formula(latex: str, is_block: bool) -> str:
    # Macro definitions can expand exponentially.
    if len(latex) <= _MAX_FORMULA_LENGTH and not re.search(r"\\(def|(re)?new[a-z]+)\b", latex):
        try:
            element = convert_to_element(latex, display="block" if is_block else "inline")
            # The converter's own serializer would also turn the student's `&lt;` into `<`.
            return _CHARACTER_REFERENCE.sub(r"&\1", ElementTree.tostring(element, "unicode"))
        except Exception:  # The converter has no common base class for its errors.
            pass
    return f"<code>{escape(latex)}</code>"


def _render_math(_self: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    token = tokens[index]
    return _render_formula(token.content.strip(), token.type != "math_inline")


def _render_html(_self: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """Show unknown tags as text: `List<int>` or a `<script>` is part of what the student wrote."""
    return _UNKNOWN_TAG.sub("&lt;", tokens[index].content)


def _render_link_end(_self: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    start = next(tokens[i] for i in range(index, -1, -1) if tokens[i].type == "link_open")
    return "" if start.markup == "autolink" else f" ({escape(start.attrGet('href'))})"


def _filter_attribute(_tag: str, name: str, value: str) -> str | None:
    return None if name == "src" and not DATA_URL.fullmatch(value) else value


@cache
def _create_parser() -> MarkdownIt:
    options: Mapping[str, Any] = {
        "highlight": lambda code, language, _: (
            _highlight_code(code) if language in ("python", "py", "python3") else ""
        )
    }
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_digits=False, double_inline=True).use(amsmath_plugin)
    for kind in ("math_inline", "math_inline_double", "math_block", "math_block_label", "amsmath"):
        parser.add_render_rule(kind, _render_math)
    for kind in ("html_inline", "html_block"):
        parser.add_render_rule(kind, _render_html)
    parser.add_render_rule("link_close", _render_link_end)
    return parser


@cache
def _create_cleaner() -> nh3.Cleaner:
    attributes = {tag: set(_MATHML_ATTRIBUTES.split()) for tag in _MATHML_TAGS.split()}
    attributes |= {"img": {"src", "alt"}, "ol": {"start"}, "mspace": {"width"}}
    attributes |= {tag: {"colspan", "rowspan"} for tag in ("td", "th")}
    return nh3.Cleaner(
        tags=_TAGS,
        attributes=attributes,
        attribute_filter=_filter_attribute,
        allowed_classes={"span": set(filter(None, STANDARD_TYPES.values()))},
        url_schemes={"data"},
        url_relative="deny",
        link_rel=None,
    )
