"""`compute` while torch.compile traces it. Importing this loads PyTorch's compiler."""

from collections.abc import Mapping
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import guard_scalar

from ._analyzer import find_analyzer

_TRACES_GUARDS = torch.__version__ >= "2.8"


def _look_up(sample_rate: float, settings: Mapping[str, Any]) -> tuple[Any, ...]:
    analyzer = find_analyzer(sample_rate, settings)
    return analyzer._recipe, analyzer._pair_swap


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _find_constant_recipe(sample_rate: float, settings: tuple[tuple[str, Any], ...]) -> Any:
    """Empty for wrong settings, since the compiler would report their error as its own fault."""
    try:
        return _look_up(sample_rate, dict(settings))
    except (TypeError, ValueError):
        return ()


_find_recipe_outside_the_graph = torch.compiler.disable(_look_up)


def _is_constant(value: Any) -> bool:
    """The compiler would not notice that an array or a Path has changed."""
    if isinstance(value, (list, tuple)):
        return all(_is_constant(each) for each in value)
    return value is None or isinstance(value, (str, bytes, int, float))


def _fix(value: Any) -> Any:
    """The compiler makes a symbol of a number that has changed. We need a graph for each value."""
    if isinstance(value, (list, tuple)):
        return tuple(_fix(each) for each in value)
    if not isinstance(value, (int, float)):
        return value
    # An older compiler cannot trace guard_scalar, but it fixes a number that is used as a key.
    return guard_scalar(value) if _TRACES_GUARDS else next(iter({value: None}))


def find_recipe(sample_rate: float, settings: Mapping[str, Any]) -> Any:
    """Returns the analyzer's recipe, and its `Core.pair_swap`."""
    arguments = sample_rate, tuple(settings.items())
    recipe = _is_constant(arguments) and _find_constant_recipe(*_fix(arguments))
    return recipe or _find_recipe_outside_the_graph(sample_rate, settings)
