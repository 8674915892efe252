"""The `[tests]` table of `course.toml`, which configures test files without editing them."""

from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct


class SuiteSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Patterns are matched against a test's name, its class, and `Class::name`."""

    hidden: tuple[str, ...] = ()
    points: dict[str, Annotated[float, Meta(ge=0, le=10**9)]] = {}  # The first match applies.
    doctests: tuple[str, ...] = ()  # The exercises whose docstring examples are graded.
    files: dict[str, tuple[str, ...]] = {}  # By exercise, its test files in checks/.
    helpers: tuple[str, ...] = ()  # Files in checks/ that only have the name of a test file.
    notebooks: tuple[str, ...] = ()  # The exercises whose source is solutions/NAME.ipynb.
    skipped: tuple[str, ...] = ()  # The tests in those that are not graded, as `NAME::TEST`.

    def is_hidden(self, name: str) -> bool:
        """Return whether the test `name` is hidden from students."""
        return any(matches_test(name, pattern) for pattern in self.hidden)

    def find_points(self, name: str) -> float | None:
        """Return the points that are set for the test `name`, if any."""
        points = next(
            (p for pattern, p in self.points.items() if matches_test(name, pattern)), None
        )
        return int(points) if points and float(points).is_integer() else points


def matches_test(name: str, pattern: str) -> bool:
    """Return whether `pattern` matches `name`, one of its parts, or its last two parts."""
    parts = name.split("::")
    return any(fnmatchcase(text, pattern) for text in (name, "::".join(parts[-2:]), *parts))
