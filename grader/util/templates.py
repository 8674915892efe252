"""Rendering of the Jinja templates for generated text files."""

import sys
from pathlib import Path

import jinja2


def render_template(module_file: str, name: str, /, **values: object) -> str:
    """Render `templates/{name}.jinja`, beside `module_file`, with `values` and `python_version`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(module_file).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    python_version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return environment.get_template(f"{name}.jinja").render(values, python_version=python_version)


def render_files(module_file: str, /, *names: str, **values: object) -> dict[str, bytes]:
    """Render the files `names` with `values`. A template's name has no leading dot."""
    return {n: render_template(module_file, n.lstrip("."), **values).encode() for n in names}
