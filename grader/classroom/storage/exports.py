"""Writing files that are derived from output directories, without replacing anyone's work."""

from collections.abc import Sequence
from pathlib import Path

from grader.classroom.storage.store import Store, require_outside_exercises
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.files import write_atomically


def require_exportable(out: Path, stores: Sequence[Store], course: Course) -> None:
    """Raise GraderError unless `out` is a new file or an unmodified export of one of `stores`."""
    require_outside_exercises(out, course)
    if any(store.is_reserved_path(out) for store in stores):
        raise GraderError(f"--out {out} is reserved for stored grades. Pass another path.")
    if not out.exists():
        return
    content = out.read_bytes() if out.is_file() else b""
    if not any(store.get_export_marker_path(out, content).exists() for store in stores):
        raise GraderError(
            f"--out {out} exists and is not an unmodified export of {stores[0].root}. "
            "Pass another path, or delete the file."
        )


def write_export(out: Path, stores: Sequence[Store], content: bytes) -> None:
    """Write `content` to `out`, and record in `stores` that a later export may replace it."""
    for store in stores:  # First, so that an interrupted export can be repeated.
        write_atomically(store.get_export_marker_path(out, content), b"")
    write_atomically(out, content)
