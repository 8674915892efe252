"""The content of an answer: Markdown, code, and the outputs and pictures that come with them."""

import base64
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from grader.util.files import compute_digest

_IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_FORMAT_3_KEYS = {
    "png": "image/png",
    "jpeg": "image/jpeg",
    "svg": "image/svg+xml",
    "html": "text/html",
    "latex": "text/latex",
    "text": "text/plain",
}
_MAX_OUTPUT_MB = 16  # Of one cell, and of the pictures that one text embeds.
_MAX_OUTPUT_LENGTH = 20_000  # Characters of one text output.
DATA_URL = re.compile(r"data:image/[\w+.-]{1,20};base64,[A-Za-z0-9+/=]+")
_ATTACHMENT = re.compile(r"attachment:([^)\"'>\n]{1,200}?)(?=[)\"'>]| [\"'])")
_EMBEDDED_ATTACHMENT = re.compile(rf"{DATA_URL.pattern}#([0-9a-f]+)")
_IMAGE_PATH = re.compile(
    r"""(\]\(<?|src=["']|\]: +)([^()<>"'\n:]{1,200}?\.(?:png|jpe?g|gif|webp|svg))\b""", re.I
)
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;]*m")


class Part(Struct, frozen=True):
    """One piece of an answer. It comes from a student: escape or sanitize it."""

    kind: Literal["markdown", "code", "output", "html", "image", "label"]
    content: str  # A data URL for an image, and a file name for a label.
    text: str = ""  # A plain alternative to HTML.


class Answer(Struct, frozen=True):
    """One student's answer to one question."""

    # For sheets and feedback. It lacks pictures, and code without output that accompanies prose.
    text: str
    digest: str  # Covers every part, and ignores the spacing of prose.
    prose_digest: str  # Covers only the prose. Marks from format 1 have this one.
    parts: tuple[Part, ...] = ()

    def has_digest(self, digest: str) -> bool:
        """Return whether a mark that records `digest` was given for this answer."""
        return digest in ("", self.digest, self.prose_digest)


def build_answer(parts: Sequence[Part], prose: str = "") -> Answer:
    """Return the answer that consists of `parts`, and whose Markdown cells hold `prose`."""
    texts, tokens = [], list[str]()
    has_prose = any(part.kind == "markdown" for part in parts)
    has_outputs = any(part.kind in ("output", "html", "image") for part in parts)
    for part in parts:
        is_prose = part.kind == "markdown" and "```" not in part.content
        tokens += [part.kind, " ".join(part.content.split()) if is_prose else part.content]
        if part.kind == "label":
            texts.append(f"[In {part.content}]\n")
        elif part.kind != "code" or has_outputs or not has_prose:
            texts.append(DATA_URL.sub("[Figure]", part.text or part.content) + "\n\n")
    digests = compute_digest(*tokens)[:16], compute_digest(*prose.split())[:8]
    return Answer("".join(texts).rstrip(), *digests, tuple(parts))


BLANK_ANSWER = build_answer([])


def build_markdown_part(text: str, name: str, files: dict[str, bytes]) -> Part:
    """Return `text` from the file `name`, with the pictures among `files` that it shows."""
    remaining = _MAX_OUTPUT_MB << 20

    def embed_file(match: re.Match[str]) -> str:
        nonlocal remaining
        path = posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(match[2])))
        if path not in files or (remaining := remaining - len(files[path])) < 0:
            return match[0]
        media_type = _IMAGE_TYPES.get(posixpath.splitext(path)[1].lower(), "image/png")
        return f"{match[1]}data:{media_type};base64,{base64.b64encode(files[path]).decode()}"

    embedded = _EMBEDDED_ATTACHMENT.sub(lambda match: match[0].rpartition("#")[0], text)
    return Part("markdown", _IMAGE_PATH.sub(embed_file, embedded))


def embed_attachments(text: str, attachments: msgspec.Raw) -> str:
    """Return the Markdown cell `text` with its `attachments` as data URLs.

    Each URL's fragment encodes the reference that it replaces, for `remove_attachments`.
    """
    bundles = _decode(attachments, dict[str, dict[str, Any]]) if "attachment:" in text else None
    urls = {name: _find_image(bundle) for name, bundle in (bundles or {}).items()}
    remaining = _MAX_OUTPUT_MB << 20

    def embed_attachment(match: re.Match[str]) -> str:
        nonlocal remaining
        url = urls.get(match[1]) or urls.get(unquote(match[1]))
        if not url or (remaining := remaining - len(url)) < 0:
            return match[0]
        return f"{url}#{match[0].encode().hex()}"

    return _ATTACHMENT.sub(embed_attachment, text) if urls else text


def remove_attachments(text: str) -> str:
    """Return `text` as it was before `embed_attachments`."""

    def restore_reference(match: re.Match[str]) -> str:
        return match[0] if len(match[1]) % 2 else bytes.fromhex(match[1]).decode(errors="replace")

    return _EMBEDDED_ATTACHMENT.sub(restore_reference, text)


def read_outputs(outputs: msgspec.Raw) -> Iterator[Part]:
    """Yield the richest form of each of the saved `outputs` of a code cell."""
    if len(outputs) > _MAX_OUTPUT_MB << 20:
        yield Part("output", f"[Outputs over {_MAX_OUTPUT_MB} MB: see the student's files.]")
        return
    for output in _decode(outputs, list[dict[str, Any]]) or []:
        bundle = output.get("data")
        if not isinstance(bundle, dict):  # A stream, an error, or any output of format 3.
            bundle = {kind: output[key] for key, kind in _FORMAT_3_KEYS.items() if key in output}
        text = _join_text(bundle.get("text/plain"))
        if "ename" in output:
            text = f"{_join_text(output['ename'])}: {_join_text(output.get('evalue'))}"
        text = _ANSI_ESCAPE.sub("", text).rstrip()
        if len(text) > _MAX_OUTPUT_LENGTH:
            text = f"{text[:_MAX_OUTPUT_LENGTH]}\n[Truncated: see the student's files.]"
        if url := _find_image(bundle):
            yield Part("image", url)
        elif html := _join_text(bundle.get("text/html")):
            yield Part("html", html, text or "[HTML output]")
        elif markdown := _join_text(bundle.get("text/markdown") or bundle.get("text/latex")):
            yield Part("markdown", markdown)
        elif text:
            yield Part("output", text)
        elif bundle.keys() - {"text/plain"}:
            yield Part("output", "[An interactive output: see the student's files.]")


def _decode[T](raw: msgspec.Raw, shape: type[T]) -> T | None:
    try:
        return msgspec.json.decode(raw, type=shape)
    except msgspec.DecodeError, UnicodeError, RecursionError:
        return None


def _join_text(value: object) -> str:
    lines = value if isinstance(value, list) else [value]
    return "".join(line for line in lines if isinstance(line, str))


def _find_image(bundle: dict[str, Any]) -> str:
    """Return a data URL for the picture in the MIME `bundle`, or "" if it has none."""
    for media_type in _IMAGE_TYPES.values():
        data = _join_text(bundle.get(media_type))
        if media_type == "image/svg+xml" and "<" in data:
            data = base64.b64encode(data.encode()).decode()
        if DATA_URL.fullmatch(url := f"data:{media_type};base64,{''.join(data.split())}"):
            return url
    return ""
