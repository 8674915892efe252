"""What `import otter` gives a notebook that was begun under that tool. It does nothing."""

from collections.abc import Callable
from importlib.abc import Loader
from types import ModuleType
from typing import Any


class _Notebook:
    """Accepts `check`, `check_all`, `export` and any other call."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Callable[..., None]:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *_, **__: None


class OtterLoader(Loader):
    """Creates the module, whether or not the real one is installed."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["Notebook"] = _Notebook
