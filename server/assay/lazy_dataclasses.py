"""Compiling a dataclass's methods when they are first called.

A task imports some 150 dataclasses, most of them in libraries. Python compiles up to six methods
for each, and few besides `__init__` ever run.
"""

import dataclasses
from collections.abc import Callable
from functools import cache, partial

Method = Callable[..., object]


def put_off_methods() -> None:
    """It changes dataclasses for the whole process, so the API does not use it."""
    # Python 3.13 compiles a class's methods in one piece, and has no such function.
    if create := vars(dataclasses).get("_create_fn"):
        vars(dataclasses)["_create_fn"] = partial(_put_off, create)


def _put_off(create: Callable[..., Method], name: str, *parts: object, **scopes: object) -> Method:
    made = cache(partial(create, name, *parts, **scopes))
    if name == "__init__":
        # Libraries read its signature.
        return made()

    def method(*arguments: object) -> object:
        return made()(*arguments)

    method.__name__ = name
    return method
