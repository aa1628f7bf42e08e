"""A test's id as a structured record. Only the reader of its runner's output parses the id."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

_ANY_SEPARATOR = r"::| > |[/.\[]"


@dataclass(frozen=True)
class TestId:
    """A test, or whatever else can fail: a file, a group of tests, a finding or a whole check."""

    __test__ = False

    text: str
    """As users see and type it. It is the same from run to run, so it holds no line number."""
    path: tuple[str, ...] = field(default=(), compare=False)
    """The id's parts, outermost first: folders, file or package, groups, and the test's name."""
    parameters: str = field(default="", compare=False)
    """The end of `text`, which tells apart the cases of one test."""
    file: str | None = field(default=None, compare=False)
    """The file that it is in, where the runner says."""
    holds_all: bool = field(default=False, compare=False)
    """Whether this id is set-up that all tests share, so that no test can run while it fails."""

    def __str__(self) -> str:
        return self.text

    @property
    def name(self) -> str:
        """Without its file, groups or parameters."""
        return self.path[-1] if self.path else self.text

    @property
    def title(self) -> str:
        """Short, for a person to read."""
        return self.name + self.parameters

    @property
    def family(self) -> str:
        """The id without its parameters, which all cases of a parametrized test share."""
        return self.text.removesuffix(self.parameters)

    @property
    def is_file(self) -> bool:
        """Whether it is a whole file, as a runner names one that it cannot load."""
        return self.file == self.text

    def redacted(self, hide: Callable[[str], str]) -> "TestId":
        return self if (text := hide(self.text)) == self.text else TestId(text)

    def is_in(self, group: "TestId") -> bool:
        """Whether it lies in that folder, file, class or suite, or is a case of that test."""
        is_inside = self != group and self.path[: len(group.path)] == group.path
        return bool(group.path) and not group.parameters and is_inside

    def includes(self, names: tuple[str, ...]) -> bool:
        """Whether `names` occur consecutively anywhere in `path`."""
        starts = range(len(self.path))
        return bool(names) and any(self.path[at : at + len(names)] == names for at in starts)

    def is_meant_by(self, typed: str) -> bool:
        """Whether a user who typed this id, or whole parts of it, means this test."""
        if typed == self.text or typed not in self.text:
            return typed == self.text
        # Ignore the parameters, unless the user typed some.
        text = self.text if "[" in typed else self.family
        part = rf"(?:^|{_ANY_SEPARATOR}){re.escape(typed)}(?:$|{_ANY_SEPARATOR})"
        return re.search(part, text) is not None


def parse_id(text: str, separators: str = "::| > ", files: str = "(?!)") -> TestId:
    """For ids that are names with `separators` between them, and perhaps `[parameters]`.

    The first name is a file if it matches the pattern `files`.
    """
    family = text.partition("[")[0] if text.endswith("]") else text
    first, *rest = re.split(separators, family)
    file = first if re.fullmatch(files, first) else None
    return TestId(
        text, (*(first.split("/") if file else [first]), *rest), text[len(family) :], file
    )
