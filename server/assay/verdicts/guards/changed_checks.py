"""Which hunks change the checks themselves, and not the code that they check."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property, partial
from itertools import groupby

from assay.draft.hunk import Hunk, Kind, applied
from assay.draft.lines import Lines, split_lines
from assay.ecosystems.base.ecosystem import FindLines
from assay.ecosystems.commands import CheckCommands
from assay.ecosystems.registry import GUARDS, SECTIONS, ecosystem_of, in_any_language
from assay.sandbox.files import file_text
from assay.verdicts.code import is_code
from assay.verdicts.guards.additions import only_adds
from assay.verdicts.guards.disarming import disarming_hunks, is_source
from assay.verdicts.guards.helpers import helpers_in, is_for_tests, only_tests_import
from assay.verdicts.requirements import Requirements
from assay.workspace.listing import list_files
from assay.workspace.patterns import matcher, names
from assay.workspace.view import View

_TESTS = names(
    """
    test/ tests/ e2e/ testdata/ test_data/ test-data/ fixtures/ golden/ goldens/ expected/
    test.* tests.* test_*.* test-*.* *_test.* *-test.* *_tests.* *.test.* *.spec.* *_spec.*
    *Test.php *Tests.cs *Tests.swift *.bats *.snap *.snapshot *.golden *.expected *.approved.*
    """
    + " ".join(guard.test_files for guard in GUARDS)
)
_TEST_DATA = re.compile(
    r"(?i)(^|[/_.-])(expected|golden|(test_?)?cases)([_.-][^/]{0,200})?"
    r"\.(txt|out|json|jsonl|ya?ml|toml|csv|tsv|xml|html)$"
)
_CONFIGURATION = names(" ".join(["assay.toml", *(guard.configuration for guard in GUARDS)]))
_KNOWN_FAULTS = re.compile(
    r"(?i)(^|[/_.-])(baseline|suppressions?|rubocop_todo|betterer|known[_-]?failures|xfails?)"
    r"([_.-][^/]{0,200})?$"
)
"""Lists of the findings that a linter or a runner is to let through."""
_CONFIGURES = [
    ("make", names("Makefile makefile GNUmakefile *.mk")),
    *((program, names(globs)) for guard in GUARDS for program, globs in guard.configures.items()),
]
_SHADOW = in_any_language(lambda guard: guard.shadows)


class Role(Enum):
    CONFIGURATION = auto()
    """It changes how the checks run."""
    TEST = auto()
    """It changes tests that exist."""
    NEW_TEST = auto()
    """It seems only to add tests.

    New code can affect old tests, so the checks also run without it.
    """


class CheckGuard:
    """Everything here blocks, so use it off the event loop."""

    def __init__(self, requirements: Requirements, view: View) -> None:
        self._requirements = requirements
        self._view = view
        self._pending = [hunk.id for hunk in view.hunks]
        # A method would make a reference cycle, which keeps the view in memory long after its task.
        self._live = partial(view.text, without=self._pending)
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
        return bool(by_name) or self._own_globs(path) or path in self._commands.tests

    def decides(self, path: str) -> bool:
        """Whether a change to this file could change what the checks ask for."""
        shared = posixpath.basename(path) in SECTIONS
        return shared or self.is_test(path) or self._configures(path, created=True)

    @cached_property
    def _commands(self) -> CheckCommands:
        return CheckCommands(self._view.root, self._requirements.checks, self._live)

    @cached_property
    def _setup_scripts(self) -> set[str]:
        """Only shell scripts, since a setup's other programs are often the code under test."""
        setups = [replace(c, run=c.setup) for c in self._requirements.checks if c.setup]
        found = CheckCommands(self._view.root, setups, self._live).scripts
        return {path for path in found if path.endswith((".sh", ".bash"))}

    @cached_property
    def _examples_that_run(self) -> list[FindLines]:
        kinds = (guard.examples_anywhere for guard in GUARDS if guard.examples_anywhere)
        return [find for find, are_run in kinds if are_run(self._commands.words, self._live)]

    def _configures(self, path: str, created: bool) -> bool:
        words = self._commands.words
        folders = {".", *(check.cwd for check in self._requirements.checks)}
        return bool(
            _CONFIGURATION.search(path)
            or (_KNOWN_FAULTS.search(path) and not is_code(path))
            or path in self._commands.scripts
            or path in self._setup_scripts
            or any(program in words and globs.search(path) for program, globs in _CONFIGURES)
            or (created and any(_SHADOW.match(posixpath.relpath(path, at)) for at in folders))
        )

    def _roles_in(self, path: str, hunks: Sequence[Hunk]) -> Iterator[tuple[str, Role]]:
        to, name = hunks[-1].to, posixpath.basename(path)
        created = hunks[0].kind is Kind.CREATE
        moves_shared = to and SECTIONS.keys() & {name, posixpath.basename(to)}
        if self._configures(path, created) or moves_shared or (to and self._configures(to, True)):
            yield from ((hunk.id, Role.CONFIGURATION) for hunk in hunks)
            return
        live = split_lines(self._live(path) or "")
        if name in SECTIONS:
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
                yield from ((hunk.id, Role.CONFIGURATION) for hunk in disarming_hunks(hunks, text))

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
        """A file's text before the change, split into its test code and the rest."""
        changed = any(hunk.path == path for hunk in self._view.hunks)
        text = self._live(path) or "" if changed else file_text(self._view.root / path)
        if self.is_test(path) or _CONFIGURATION.search(path) or is_for_tests(path, text):
            return text, ""
        begin = ecosystem_of(path).guard.tests_begin
        rest, _, tests = text.partition(begin) if begin else (text, "", "")
        return tests, rest

    def _inline_tests(self, path: str, lines: Lines) -> set[int]:
        guard = ecosystem_of(path).guard
        finders = (guard.inline_tests, guard.examples, *self._examples_that_run)
        return {line for find in finders for line in find(lines)}

    def _in_runner_sections(self, name: str, live: Lines, hunks: Sequence[Hunk]) -> Sequence[Hunk]:
        def settings(some: Sequence[Hunk]) -> object:
            text = "".join(applied(live, some) or ())
            try:
                return SECTIONS[name](text, self._commands.npm_scripts)
            except (ValueError, AttributeError, TypeError):
                return text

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
