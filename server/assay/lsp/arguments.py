"""The one object that each command takes."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from assay.errors import AssayError

_Texts = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value or ()),
]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    bare: ClassVar[str | None] = None
    """The field that a lone string stands for."""

    @classmethod
    def parse(cls, command: str, arguments: Sequence[Any]) -> Self:
        given = arguments[0] if arguments else None
        if cls.bare and arguments and all(isinstance(word, str) for word in arguments):
            # Helix passes each word of `:lsp-workspace-command` as an argument of its own.
            arguments = [given := {cls.bare: " ".join(arguments)}]
        # Lua has one empty table for both an object and a list.
        given = {} if given in (None, []) else given
        takes = f"It takes one object with: {', '.join(cls.model_fields) or 'nothing'}."
        if len(arguments) > 1 or not isinstance(given, dict):
            raise AssayError(f"{command} got the wrong arguments. {takes}")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"]))
            raise AssayError(f"{command}: `{name}`: {problem['msg']}. {takes}") from error


class Position(Arguments):
    line: int = Field(ge=0)
    character: int = Field(ge=0)


class Range(Arguments):
    start: Position
    end: Position


class Where(Arguments):
    uri: str | None = None


class Which(Where):
    task: str | None = None


class Start(Where):
    bare = "task"
    task: str
    range: Range | None = None
    criteria: _Texts = ()
    cases: _Texts = ()
    targets: _Texts = ()
    diagnostics: _Texts = ()
    comment: str | None = None
    ask: bool = False


class FollowUp(Which):
    bare = "text"
    text: str
    range: Range | None = None


class Doctor(Where):
    request: bool = False


class Hunks(Arguments):
    hunks: _Texts


class Accept(Hunks):
    agree: bool = True


class Reject(Hunks):
    feedback: str | None = None


class Comment(Hunks):
    text: str


class Reply(Arguments):
    question: str
    approve: bool
    feedback: str | None = None
    remember: bool = False
    isolated: bool = False
    plan: str | None = None


class Show(Which):
    what: Literal["plan", "diff", "report", "output", "question", "tests", "transcript"]
    open: bool = True
