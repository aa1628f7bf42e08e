"""What the id of a test says about where it belongs."""

import re

_SEPARATOR = r"::| > |[/.\[]"
_FILE = re.compile(r"[^:>]*\.(py|[cm]?[jt]sx?)|\.")
_FIXTURE = re.compile(r"(?:setUp|tearDown)\w+ \((.*)\)")


def is_file(test: str) -> bool:
    """Whether a runner gave this id to a whole file, as it does to one that it cannot load."""
    return _FILE.fullmatch(test) is not None


def has_part(test: str, part: str) -> bool:
    """Whether `part` is this id, or whole parts of it such as its file or its plain name."""
    if part == test or part not in test:
        return part == test
    # What follows a bracket is a parameter, and a parameter is no name.
    name = test if "[" in part else family(test)
    return bool(re.search(rf"(?:^|{_SEPARATOR}){re.escape(part)}(?:$|{_SEPARATOR})", name))


def is_under(test: str, group: str) -> bool:
    """Whether a test is in a file, class or suite. unittest names those by a fixture."""
    group = fixture[1] if (fixture := _FIXTURE.fullmatch(group)) else group
    return test.startswith(group) and bool(re.match(_SEPARATOR, test[len(group) :]))


def family(test: str) -> str:
    """The id without its parameters."""
    return test.partition("[")[0] if test.endswith("]") else test
