"""Python expressions that must hold, for a task that has no test suite."""

import ast
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath

from assay.core.errors import AssayError

_EXAMPLE = "Write FILE::EXPRESSION, such as 'roman.py::roman_to_int(\"XIV\") == 14'."


@dataclass(frozen=True)
class Case:
    """`expression` must be true in the namespace of the module at `file`.

    Raises AssayError if it could never be evaluated.
    """

    file: str
    """Relative to the root. It need not exist yet."""
    expression: str
    name: str | None = None

    def __post_init__(self) -> None:
        path = PurePosixPath(self.file.strip().replace("\\", "/"))
        if PureWindowsPath(path).anchor or ".." in path.parts or path.suffix != ".py":
            raise AssayError(
                f"The case file {self.file!r} is not a .py file relative to the project. {_EXAMPLE}"
            )
        object.__setattr__(self, "file", str(path))
        object.__setattr__(self, "expression", self.expression.strip())
        try:
            compile(self.expression, "<case>", "eval", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        except (SyntaxError, ValueError) as error:
            cause = error.msg if isinstance(error, SyntaxError) else error
            raise AssayError(
                f"The case {self.expression!r} is not a Python expression: {cause}. {_EXAMPLE}"
            ) from error

    def __str__(self) -> str:
        return f"{self.file}::{self.expression}"


def parse_case(text: str) -> Case:
    """Read `FILE::EXPRESSION`. Raises AssayError if that is not what `text` is."""
    file, separator, expression = text.partition("::")
    if not separator or not expression.strip():
        raise AssayError(f"The case {text!r} needs a file and an expression. {_EXAMPLE}")
    return Case(file, expression)
