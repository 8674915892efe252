"""The configuration of the judge's pytest sessions, which no file or variable can change."""

import contextlib
import os
from pathlib import Path

import pytest

from grader.model.course import Course
from grader.testing import pytest_adapter

# Built-in plugins that slow down start-up. Only ordinary test files need the second group.
_UNUSED_PLUGINS = (
    "cacheprovider stepwise debugging doctest junitxml pastebin faulthandler "
    "unraisableexception threadexception"
)
_ORDINARY_PLUGINS = "logging unittest legacypath"


def create_config(
    course: Course,
    stack: contextlib.ExitStack,
    plugin: object,
    paths: list[Path],
    *,
    ordinary: bool,
) -> pytest.Config:
    """Return a configuration for `paths` in `course` with `plugin`. Closing `stack` undoes it."""
    unused = _UNUSED_PLUGINS if ordinary else f"{_UNUSED_PLUGINS} {_ORDINARY_PLUGINS}"
    arguments = [
        *map(str, paths or [course.root]),
        *("-c", os.devnull, "--rootdir", str(course.root), "--import-mode=importlib"),
        *("--noconftest", "--disable-plugin-autoload", "--capture=no"),
        *("-qq", "--tb=short", "-p", "grader.testing.plugin"),
        "--assert=plain" if ordinary else "--strict-markers",
        *(f"-pno:{name}" for name in unused.split()),
    ]
    with pytest.MonkeyPatch.context() as environment:
        environment.delenv("PYTEST_PLUGINS", raising=False)
        config = pytest.Config.fromdictargs({"usepdb": False, "trace": False}, arguments)
    config.pluginmanager.register(plugin)
    pytest_adapter.configure_pytest(config, stack)
    return config
