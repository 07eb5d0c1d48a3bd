"""Defines PyTorch's operators as soon as the program has loaded PyTorch, which we never do first.

A saved trace or export names the operators, so they must be there before any tensor comes to us.
"""

import contextlib
import importlib.util
import inspect
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def is_torch_loaded() -> bool:
    """The entry "torch" may be a lazy module, which any look at it would load."""
    return "torch._C" in sys.modules


def _remove_finders() -> None:
    # The list is a new one, since another thread may be going through the old one.
    sys.meta_path = [finder for finder in sys.meta_path if type(finder).__module__ != __name__]


def _define_operators() -> None:
    _remove_finders()
    # A PyTorch that is too old must not keep the program from starting. A call says it later.
    with contextlib.suppress(ImportError):
        importlib.import_module("._torch_operator", __package__)


def _define_after_loading(spec: Any) -> None:
    if spec and (load := getattr(spec.loader, "exec_module", None)):

        def load_and_define(module: ModuleType) -> None:
            load(module)
            if is_torch_loaded() and module is sys.modules.get("torch"):
                _define_operators()

        spec.loader.exec_module = load_and_define


class _TorchFinder:
    """Lets the other finders find PyTorch, and adds a last step to its loading."""

    _is_searching = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "torch" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        _define_after_loading(spec)
        return spec


def define_operators_with_torch() -> None:
    if is_torch_loaded():
        _define_operators()
    elif "torch" in sys.modules:
        _define_after_loading(inspect.getattr_static(sys.modules["torch"], "__spec__", None))
    else:
        _remove_finders()
        sys.meta_path.insert(0, _TorchFinder())
