"""The test file to which a task would most likely add its test."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from assay.context.paths import Paths, is_test
from assay.context.ranking import Ranking

_STANDS_FOR_FOLDER = ("__init__", "index", "mod", "lib", "main")
_TEST_WORD = re.compile(r"^tests?_|[._-](test|spec)s?$|Tests?$")
_NAMESAKE = 0.3
_SAME_FOLDERS = 0.1


def likeliest_test_file(sources: Sequence[str], ranking: Ranking, paths: Paths) -> str | None:
    """One that has the task's words or is named after one of `sources`, which are best first."""
    scores = {path: score for path, score in ranking.weights.items() if is_test(path)}
    for place, source in enumerate(sources, 1):
        file = PurePosixPath(source)
        name = (file.parent.name if file.stem in _STANDS_FOR_FOLDER else file.stem).strip("_")
        for path in filter(is_test, paths.holding(name) if name else ()):
            test = PurePosixPath(path)
            subject = _TEST_WORD.sub("", test.stem)
            if (test.parent.name if subject in _STANDS_FOR_FOLDER else subject) == name:
                near = len(set(file.parents) & set(test.parents)) / len(file.parents)
                scores[path] = scores.get(path, 0) + (_NAMESAKE + _SAME_FOLDERS * near) / place
    return min(scores, key=lambda path: (-scores[path], path), default=None)
