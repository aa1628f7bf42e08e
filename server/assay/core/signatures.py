"""A function's parameters, all but the first, as a pydantic model of its arguments."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, create_model


@cache
def arguments_of(
    function: Callable[..., Any], unknown: Literal["allow", "forbid"] = "forbid"
) -> type[BaseModel]:
    _, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {
        p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
    }
    return create_model(function.__name__, __config__=ConfigDict(extra=unknown), **fields)
