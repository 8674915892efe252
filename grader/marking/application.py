"""The Flask application, and the checks that every request passes first."""

import secrets

from flask import Flask, Response, abort, current_app, g, request
from werkzeug.exceptions import HTTPException

from grader.errors import GraderError
from grader.marking import question_pages, student_pages
from grader.marking.web import TEMPLATES
from grader.marking.workspace import Workspace
from grader.reporting.html import create_environment

_MARKER_COOKIE = "grader_marker"
_MARKER_COOKIE_SECONDS = 365 * 24 * 3600
_MAX_REQUEST_BYTES = 1 << 18
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_application(workspace: Workspace, token: str, port: int) -> Flask:
    """Return the application for `workspace`, which requires `token` and a loopback `port`."""
    application = Flask(__name__, static_folder=None)
    application.config.update(
        WORKSPACE=workspace, TOKEN=token, PORT=port, MAX_CONTENT_LENGTH=_MAX_REQUEST_BYTES
    )
    application.before_request(_authorize_request)
    application.after_request(_add_headers)
    for kind in (HTTPException, GraderError, OSError):
        application.register_error_handler(kind, _describe_error)
    application.add_url_rule("/marking.css", view_func=send_style)
    application.add_url_rule("/marking.js", view_func=send_script)
    application.register_blueprint(question_pages.blueprint)
    application.register_blueprint(student_pages.blueprint)
    return application


def send_style() -> Response:
    """Send the style of the reports, followed by that of the marking pages."""
    own_style = (TEMPLATES / "marking.css").read_text(encoding="utf-8")
    return Response(
        "".join([str(create_environment().globals["style"]), own_style]), mimetype="text/css"
    )


def send_script() -> Response:
    """Send the script that adds the keys and saves without a page load."""
    return Response((TEMPLATES / "marking.js.jinja").read_bytes(), mimetype="text/javascript")


def _get_token_cookie_name() -> str:
    return f"grader_token_{current_app.config['PORT']}"  # Cookies are not separated by port.


def _is_token(text: str) -> bool:
    expected = current_app.config["TOKEN"].encode()
    return secrets.compare_digest(text.encode(errors="replace"), expected)


def _authorize_request() -> None:
    port, host = current_app.config["PORT"], request.headers.get("Host", "").lower()
    suffixes = [f":{port}", ""] if port == 80 else [f":{port}"]
    if host not in [name + suffix for name in ("127.0.0.1", "localhost") for suffix in suffixes]:
        abort(403, f"This server answers only to 127.0.0.1:{port}.")
    has_token = _is_token(request.args.get("token", ""))
    # A link to the printed address may be on another site, such as a terminal in the browser.
    is_entry = has_token and request.method == "GET"
    is_entry &= request.headers.get("Sec-Fetch-Dest") == "document"
    is_cross_site = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    origin = request.headers.get("Origin")
    if origin not in (None, f"http://{host}") or (is_cross_site and not is_entry):
        abort(403, "Requests from other sites are refused.")
    if not (has_token or _is_token(request.cookies.get(_get_token_cookie_name(), ""))):
        abort(403, "Open the address that `grader mark` printed. Its token is new at each start.")
    g.has_token = has_token
    g.marker = request.cookies.get(_MARKER_COOKIE, "")[:32] or secrets.token_hex(8)


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if g.get("has_token"):
        token = current_app.config["TOKEN"]
        response.set_cookie(_get_token_cookie_name(), token, httponly=True, samesite="Strict")
    if "marker" in g and g.marker != request.cookies.get(_MARKER_COOKIE):
        response.set_cookie(
            _MARKER_COOKIE, g.marker, _MARKER_COOKIE_SECONDS, httponly=True, samesite="Lax"
        )
    return response


def _describe_error(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return Response(error.description, error.code, mimetype="text/plain")
    return Response(str(error), 500, mimetype="text/plain")
