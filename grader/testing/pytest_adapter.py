"""The only module that uses private names of pytest. Its contract test guards upgrades."""

import ast
import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import pytest
from _pytest.assertion import rewrite, util


def configure_pytest(config: pytest.Config, stack: contextlib.ExitStack) -> None:
    """Configure the plugins of `config`. Closing `stack` undoes it."""
    stack.callback(set_comparison_hook, util._reprcompare)
    stack.callback(config._ensure_unconfigure)
    config._do_configure()


def load_conftest(config: pytest.Config, path: Path) -> None:
    """Register the file at `path` as a conftest of `config`, ignoring parent directories."""
    manager = config.pluginmanager
    manager._dirpath2confmods[path.parent] = []  # Otherwise pytest drops the file's hooks.
    manager._importconftest(path, "importlib", config.rootpath, consider_namespace_packages=False)


def set_comparison_hook(hook: Callable[[str, object, object], str | None] | None) -> None:
    """Call `hook` with the operator and operands of each comparison that fails an `assert`."""
    util._reprcompare = hook


def get_argument_names(item: pytest.Function) -> tuple[str, ...]:
    """Return the names of the arguments that pytest passes to `item`."""
    return item._fixtureinfo.argnames


def get_fixture_functions(item: pytest.Function) -> list[Callable[..., Any]]:
    """Return the function of each fixture that `item` uses, without those for its parameters."""
    functions = (found[-1].func for found in item._fixtureinfo.name2fixturedefs.values())
    return [f for f in functions if f.__name__ != "get_direct_param_fixture_func"]


def set_up_item(item: pytest.Function) -> None:
    """Set up the fixtures of `item`, even if it has run before."""
    item._initrequest()
    item.ihook.pytest_runtest_setup(item=item)


def cache_fixture_error(
    fixture: pytest.FixtureDef[Any], request: Any, error: BaseException
) -> None:
    """Store `error` as the result of `fixture` for `request`, so that pytest tears it down."""
    fixture.cached_result = (None, fixture.cache_key(request), (error, None))


def compile_test(source: str, path: str, tree: ast.Module | None = None) -> CodeType:
    """Compile `source` of `path`, or its edited `tree`, with assertions that report operands."""
    tree = tree or ast.parse(source, path)
    if "assert " in source or "assert(" in source:
        rewrite.rewrite_asserts(tree, source.encode(), path)
    return compile(tree, path, "exec", dont_inherit=True)


def set_module(node: pytest.Module, module: ModuleType) -> None:
    """Make `node` collect from `module`, which is already imported."""
    vars(node)["_getobj"] = lambda: module


@contextlib.contextmanager
def restore_fixtures(session: pytest.Session) -> Iterator[None]:
    """Forget the fixtures that are defined in `session` while the block runs."""
    manager = session._fixturemanager
    definitions, autouse_names = manager._arg2node2fixturedefs, manager._node_autousenames
    saved = {name: by_node[session].copy() for name, by_node in definitions.items()}
    saved_names = autouse_names[session].copy()
    try:
        yield
    finally:
        definitions.clear()
        definitions.update({name: {session: fixtures} for name, fixtures in saved.items()})
        autouse_names.clear()
        autouse_names[session] = saved_names


def tear_down_session(session: pytest.Session) -> None:
    """Finalize the fixtures of `session` that an interrupted run has left active."""
    while session._setupstate.stack:
        with contextlib.suppress(BaseException):
            session._setupstate.teardown_exact(None)


def set_temporary_directory(config: Any, path: Path) -> None:
    """Make the `tmp_path` fixtures of `config` create their directories in `path`."""
    config._tmp_path_factory._basetemp = path
