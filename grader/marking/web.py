"""What the pages share: the workspace and marker of a request, and rendering."""

from functools import cache
from pathlib import Path

import jinja2
from flask import abort, current_app, g, request, url_for

from grader.classroom.gradebook.mark_sheet import hash_key
from grader.classroom.gradebook.rubrics import format_points
from grader.classroom.sheets.values import format_number
from grader.marking.actions import hash_item
from grader.marking.rendering import highlight_lines, render_markdown, render_parts
from grader.marking.workspace import Workspace
from grader.reporting.html import create_environment

TEMPLATES = Path(__file__).with_name("templates")
NAMES_COOKIE = "grader_names"


def get_workspace() -> Workspace:
    """Return the workspace that the application serves."""
    workspace: Workspace = current_app.config["WORKSPACE"]
    return workspace


def get_marker() -> str:
    """Return the id of the browser that sent the request."""
    return str(g.marker)


def find_student_key(student_id: str) -> str:
    """Return the key of the student with the anonymous `student_id`, or respond with 404."""
    return get_workspace().index.keys_by_id.get(student_id) or abort(404)


def render_page(template: str, **values: object) -> str:
    """Render `templates/{template}.html` with `values`, inside `Workspace.synchronize`."""
    workspace = get_workspace()
    gradebook = workspace.gradebook
    shared = {
        "course": gradebook.course.settings.title,
        "assignment": gradebook.manifest.assignment,
        "load_error": workspace.load_error,
        "publish_error": workspace.publish_error,
        "error": "",
        "show_names": request.cookies.get(NAMES_COOKIE) == "shown",
    }
    return _create_environment().get_template(f"{template}.html").render(shared | values)


@cache
def _create_environment() -> jinja2.Environment:
    reports = create_environment()
    assert reports.loader
    loader = jinja2.ChoiceLoader([jinja2.FileSystemLoader(TEMPLATES), reports.loader])
    environment = reports.overlay(loader=loader)
    environment.globals = reports.globals | {"url_for": url_for}
    environment.filters = reports.filters | {
        "markdown": render_markdown,
        "parts": render_parts,
        "highlight": highlight_lines,
        "signed": format_points,
        "exact": lambda number: "" if number is None else format_number(number),
        "student_id": hash_key,
        "item_version": hash_item,
    }
    return environment
