"""Drawing the pictures that a course offers in `exercises/pictures.py`."""

import base64
import inspect
import io
import re
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from grader.errors import GraderError
from grader.grading.judge import Judge, suppress_output
from grader.model.course import Course
from grader.model.result import Result
from grader.model.submission import Submission
from grader.sandbox.errors import CheckAborted, RemoteError, WorkerTerminated
from grader.util.text import escape_control_characters, truncate

type PlotFunction = Callable[[Any, Axes], str | None]

_FIGURE_SIZE = (4.0, 3.4)  # Inches.
# Colours, as (light theme, dark theme) pairs.
_FOREGROUND, _BACKGROUND = ("#1f2733", "#e4e9f0"), ("#ffffff", "#171c24")
_SERIES = [
    ("#2563c9", "#74a9ff"),
    ("#d9730d", "#ffb057"),
    ("#1a7f4b", "#58cf92"),
    ("#c62f3e", "#ff7d88"),
    ("#7c4dbe", "#bd9bf2"),
    ("#667085", "#98a3b5"),
]
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=[light for light, _ in _SERIES]),
    **dict.fromkeys(
        ["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], _FOREGROUND[0]
    ),
    "axes.edgecolor": _SERIES[-1][0],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 10.5,
    "legend.frameon": False,
    "savefig.transparent": True,
    "svg.fonttype": "none",
    "svg.hashsalt": "grader",  # Makes the output reproducible.
}


@dataclass
class Picture:
    title: str
    explanation: str
    light: str = ""  # Data URLs; empty if drawing failed.
    dark: str = ""
    caption: str = ""  # The plot function's return value.
    problem: str = ""
    is_todo: bool = False


class _RecordingProxy:
    """Wraps the student's module: records accessed names, and refuses those that timed out."""

    def __init__(self, module: Any, timed_out: set[str], accessed: list[str]) -> None:
        self._module, self._timed_out, self._accessed = module, timed_out, accessed

    def __getattr__(self, name: str) -> Any:
        if name in self._timed_out:
            raise CheckAborted("timeout", f"{name} exceeds a limit in its checks.")
        if name not in self._accessed:
            self._accessed.append(name)
        return getattr(self._module, name)


def draw_pictures(judge: Judge, submission: Submission, result: Result) -> dict[str, list[Picture]]:
    """Draw the pictures of each exercise in `result`, running `submission` through `judge`."""
    plot_functions = _load_plot_functions(judge.course)
    with style.context(["default", _STYLE]):
        return {
            exercise: [
                _draw_picture(plot_function, judge, submission, exercise, result)
                for plot_function in plot_functions.get(exercise, ())
            ]
            for exercise in result.group_by_exercise()
        }


def _load_plot_functions(course: Course) -> dict[str, list[PlotFunction]]:
    """Load `pictures.py`. An open judge is required, which makes the checks' helpers importable."""
    path = course.exercises_dir / "pictures.py"
    if not path.exists():
        return {}
    try:
        with suppress_output():
            pictures = runpy.run_path(str(path))["PICTURES"]
        return {exercise: list(plot_functions) for exercise, plot_functions in pictures.items()}
    except Exception as error:
        raise GraderError(
            f"{path} must set PICTURES to a list of functions for each exercise, but reading it "
            f"raised {type(error).__name__}: {error}"
        ) from error


def _draw_picture(
    plot_function: PlotFunction, judge: Judge, submission: Submission, exercise: str, result: Result
) -> Picture:
    title, _, explanation = (inspect.getdoc(plot_function) or "A picture").partition("\n")
    picture = Picture(title.removesuffix("."), explanation.strip())
    timed_out = {check.function for check in result.checks if check.status == "timeout"}
    accessed: list[str] = []
    figure = Figure(_FIGURE_SIZE, layout="constrained")
    try:
        with judge.open_module(submission, exercise) as student, suppress_output():
            caption = plot_function(
                _RecordingProxy(student, timed_out, accessed), figure.add_subplot()
            )
            picture.light, picture.dark = _render_data_urls(figure)
    except GraderError:
        raise
    except (CheckAborted, Exception) as error:
        picture.is_todo = isinstance(error, CheckAborted) and error.status == "todo"
        picture.problem = truncate(submission.missing.get(exercise) or _describe_error(error), 400)
        picture.is_todo &= exercise not in submission.missing
        return picture
    picture.caption = truncate(caption if isinstance(caption, str) else "", 400)
    failing = {check.function for check in result.checks if check.status != "passed"}
    if wrong := [name for name in accessed if name in failing]:
        picture.problem = f"Drawn with {' and '.join(wrong)}, whose checks do not all pass yet."
    return picture


def _describe_error(error: BaseException) -> str:
    if isinstance(error, WorkerTerminated):
        return f"Your code {error.reason}."
    if isinstance(error, CheckAborted):
        if error.status == "todo":
            return f"This appears once you have written {error.reason or 'its functions'}."
        return error.reason or "Your code exceeded a limit."
    if isinstance(error, RemoteError):
        return f"Your code raised {type(error).__name__}: {error}"
    if isinstance(error, AssertionError):
        return str(error)
    return f"Drawing this failed with {type(error).__name__}: {error}"


def _render_data_urls(figure: Figure) -> tuple[str, str]:
    """Render `figure` as light and dark images, in which a browser runs no script."""
    stream = io.StringIO()
    figure.savefig(stream, format="svg", metadata={"Date": None, "Creator": None})
    light = escape_control_characters(stream.getvalue())
    dark_colours = dict([_FOREGROUND, _BACKGROUND, ("#000000", _FOREGROUND[1]), *_SERIES])
    dark = re.sub("|".join(dark_colours), lambda match: dark_colours[match[0]], light)
    # Black is SVG's default fill, so Matplotlib omits it.
    dark = dark.replace("<svg ", f'<svg fill="{_FOREGROUND[1]}" ', 1)
    return _encode_data_url(light), _encode_data_url(dark)


def _encode_data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
