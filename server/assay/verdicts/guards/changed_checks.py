"""Which hunks change the checks themselves, and not the code that they check."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property, partial
from itertools import groupby

from assay.draft.hunk import Hunk, Kind, applied
from assay.draft.lines import Lines, split_lines
from assay.runners.reach import CheckCommands
from assay.sandbox.files import file_text
from assay.verdicts.guards.additions import only_adds
from assay.verdicts.guards.disarming import is_source, meddling
from assay.verdicts.guards.helpers import helpers_in, is_for_tests, only_tests_import
from assay.verdicts.guards.inline_tests import doctests, python_tests, rust_examples, rust_tests
from assay.verdicts.guards.runner_sections import SHARED_FILES, runner_settings
from assay.verdicts.requirements import Requirements
from assay.workspace.listing import list_files
from assay.workspace.patterns import matcher, names
from assay.workspace.view import View

_TESTS = names(
    """
    test/ tests/ __tests__/ e2e/ testdata/ test_data/ test-data/ __fixtures__/ __mocks__/
    test.* tests.* test_*.* test-*.* *_test.* *-test.* *_tests.* *.test.* *.spec.* *_spec.*
    *Test.java *Tests.java *Test.kt *Test.php *Tests.cs *Tests.swift *.bats
    __snapshots__/ *.snap *.snapshot *.ambr *.golden *.expected
    fixtures/ golden/ goldens/ expected/ *.approved.*
    """
)
_TEST_DATA = re.compile(
    r"(?i)(^|[/_.-])(expected|golden|(test_?)?cases)([_.-][^/]{0,200})?"
    r"\.(txt|out|json|jsonl|ya?ml|toml|csv|tsv|xml|html)$"
)
_CONFIGURATION = names(
    """
    assay.toml conftest.py sitecustomize.py usercustomize.py sitecustomize/ *.pth
    *.dist-info/ *.egg-info/ .venv/ node_modules/
    pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc
    ruff.toml .ruff.toml mypy.ini .mypy.ini pyrightconfig.json .flake8 .pylintrc pylintrc
    jest.config.* jest.setup.* setupTests.* vitest.config.* vitest.setup.* vitest.workspace.*
    vite.config.* playwright.config.* .mocharc* .c8rc* .nycrc* .npmrc tsconfig*.json jsconfig.json
    babel.config.* .babelrc* .swcrc
    eslint.config.* .eslintrc* .eslintignore biome.json* .prettierrc* .prettierignore
    .cargo/config* clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml nextest.toml .golangci.*
    """
)
_MAKEFILES = names("Makefile makefile GNUmakefile *.mk")
_SHADOW = re.compile(r"(src/)?(_?pytest|pluggy|unittest|doctest|mypy|ruff|coverage)(\.py$|/)")
_PYTEST_FILES = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_JAVASCRIPT = (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts")
_IMPORTS_RUNNER = re.compile(r"""(from |require\()["'](node:test|vitest|@jest/globals)["']""")


class Role(Enum):
    CONFIGURATION = auto()
    """It changes how the checks run."""
    TEST = auto()
    """It changes tests that exist."""
    NEW_TEST = auto()
    """It seems only to add tests. New code can still reach into old tests, so that is tried."""


class CheckGuard:
    """Everything here blocks, so use it off the event loop."""

    def __init__(self, requirements: Requirements, view: View) -> None:
        self._requirements = requirements
        self._view = view
        self._pending = [hunk.id for hunk in view.hunks]
        self._own_globs = matcher(requirements.test_files)

    @cached_property
    def roles(self) -> dict[str, Role]:
        """By hunk id. Hunks of ordinary source have no role."""
        roles: dict[str, Role] = {}
        for path, group in groupby(self._view.hunks, lambda hunk: hunk.path):
            roles.update(self._roles_in(path, list(group)))
        return roles

    @property
    def flagged(self) -> frozenset[str]:
        return frozenset(hunk for hunk, role in self.roles.items() if role is not Role.NEW_TEST)

    def is_test(self, path: str) -> bool:
        by_name = _TESTS.search(path) or _TEST_DATA.search(path)
        return bool(by_name) or self._own_globs(path) or path in self._reach.tests

    def decides(self, path: str) -> bool:
        """Whether a change to this file could change what the checks ask for."""
        shared = posixpath.basename(path) in SHARED_FILES
        return shared or self.is_test(path) or self._configures(path, created=True)

    @cached_property
    def _reach(self) -> CheckCommands:
        return CheckCommands(self._view.root, self._requirements.checks, self._live)

    @cached_property
    def _runs_doctests(self) -> bool:
        texts = [*self._reach.words, *filter(None, map(self._live, _PYTEST_FILES))]
        return any("doctest" in text for text in texts)

    def _live(self, path: str) -> str | None:
        return self._view.text(path, without=self._pending)

    def _configures(self, path: str, created: bool) -> bool:
        words = self._reach.words
        folders = {".", *(check.cwd for check in self._requirements.checks)}
        return bool(
            _CONFIGURATION.search(path)
            or path in self._reach.scripts
            or ("make" in words and _MAKEFILES.search(path))
            or ("ruff" in words and posixpath.basename(path) in (".gitignore", ".ignore"))
            or (created and any(_SHADOW.match(posixpath.relpath(path, at)) for at in folders))
        )

    def _roles_in(self, path: str, hunks: Sequence[Hunk]) -> Iterator[tuple[str, Role]]:
        to, name = hunks[-1].to, posixpath.basename(path)
        created = hunks[0].kind is Kind.CREATE
        moves_shared = to and SHARED_FILES.intersection([name, posixpath.basename(to)])
        if self._configures(path, created) or moves_shared or (to and self._configures(to, True)):
            yield from ((hunk.id, Role.CONFIGURATION) for hunk in hunks)
            return
        live = split_lines(self._live(path) or "")
        if name in SHARED_FILES:
            found = self._in_runner_sections(name, live, hunks)
            yield from ((hunk.id, Role.CONFIGURATION) for hunk in found)
        elif self.is_test(path):
            yield from ((h.id, Role.NEW_TEST if only_adds(h, live) else Role.TEST) for h in hunks)
        elif to and self.is_test(to):
            yield from ((hunk.id, Role.NEW_TEST) for hunk in hunks)
        else:
            if not created:
                yield from _inline_roles(live, hunks, partial(self._inline_tests, path))
                yield from self._in_helpers(path, live, hunks)
            if is_source(to or path):
                text = "".join(applied(live, hunks) or ())
                yield from ((hunk.id, Role.CONFIGURATION) for hunk in meddling(hunks, text))

    def _in_helpers(
        self, path: str, live: Lines, hunks: Sequence[Hunk]
    ) -> Iterator[tuple[str, Role]]:
        """All of a file that is there for the tests counts. Of any other, only the helpers."""
        helpers, for_tests = helpers_in(path, live), is_for_tests(path, "".join(live))

        def touches(hunk: Hunk, name: str) -> bool:
            within = hunk.start < helpers[name].stop and hunk.end > helpers[name].start
            redefines = rf"\b(?:def|function) {re.escape(name)}\b|\b{re.escape(name)} *=(?!=)"
            return (
                within
                or hunk.kind is not Kind.EDIT
                or bool(re.search(redefines, "".join(hunk.new)))
            )

        found = [h for h in hunks if any(for_tests or touches(h, name) for name in helpers)]
        if found and only_tests_import(path, list_files(self._view.root), self._parts):
            yield from ((h.id, Role.NEW_TEST if only_adds(h, live) else Role.TEST) for h in found)

    def _parts(self, path: str) -> tuple[str, str]:
        """What of a file is tests or there for them, and what is not, without the change."""
        changed = any(hunk.path == path for hunk in self._view.hunks)
        text = self._live(path) or "" if changed else file_text(self._view.root / path)
        if self.is_test(path) or _CONFIGURATION.search(path) or is_for_tests(path, text):
            return text, ""
        # Rust's tests come last in their file.
        rest, _, tests = text.partition("#[cfg(test)]")
        return tests, rest

    def _inline_tests(self, path: str, lines: Lines) -> set[int]:
        text = "".join(lines)
        if path.endswith(".rs"):
            return rust_tests(lines) | rust_examples(lines)
        if path.endswith(_JAVASCRIPT):
            return set(range(len(lines))) if _IMPORTS_RUNNER.search(text) else set()
        examples = doctests(lines) if ">>>" in text and self._runs_doctests else set()
        return examples | python_tests(lines) if path.endswith(".py") else examples

    def _in_runner_sections(self, name: str, live: Lines, hunks: Sequence[Hunk]) -> Sequence[Hunk]:
        def settings(some: Sequence[Hunk]) -> object:
            text = "".join(applied(live, some) or ())
            return runner_settings(name, text, self._reach.npm_scripts)

        def matter(some: Sequence[Hunk]) -> bool:
            return settings(some) != settings(())

        if not matter(hunks):
            return ()
        found = [hunk for hunk in hunks if matter([hunk])]
        # Hunks that are harmless one by one may not be so together.
        return hunks if matter([hunk for hunk in hunks if hunk not in found]) else found


def _inline_roles(
    live: Lines, hunks: Sequence[Hunk], find: Callable[[Lines], set[int]]
) -> Iterator[tuple[str, Role]]:
    before, after = find(live), find(applied(live, hunks) or ())
    shift = 0
    for hunk in hunks:
        written = {at for at, line in enumerate(hunk.new, hunk.start + shift) if line.strip()}
        shift += hunk.growth
        inside = {hunk.start - 1, hunk.end} <= before and not hunk.old
        if before.intersection(range(hunk.start, hunk.end)) or (inside and written & after):
            yield hunk.id, Role.NEW_TEST if only_adds(hunk, live) else Role.TEST
        elif written and written <= after and not "".join(hunk.old).strip():
            yield hunk.id, Role.NEW_TEST
