"""Defines PyTorch's operators as soon as the program has imported PyTorch, which we never do first.

A saved trace or export names the operators, so they must be there before any tensor comes to us.
"""

import contextlib
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def _define_operators() -> None:
    # A PyTorch that is too old for them must not keep the program from starting.
    with contextlib.suppress(AttributeError, ImportError):
        importlib.import_module("._torch_operator", __package__)


class _TorchFinder:
    """Lets the other finders find PyTorch, and adds a last step to its loading."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (other.find_spec(name, path, target) for other in others)), None)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_define(module: ModuleType) -> None:
                load(module)
                if module.__name__ == "torch":
                    _define_operators()

            spec.loader.exec_module = load_and_define  # type: ignore[method-assign]
        return spec


def define_operators_with_torch() -> None:
    if sys.modules.get("torch"):
        _define_operators()
    else:
        sys.meta_path.insert(0, _TorchFinder())
