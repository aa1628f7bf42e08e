"""Finding a project's linters, formatters and type checkers. They run only once the user agrees."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from assay.config.settings import Check
from assay.ecosystems.base.ecosystem import Linter, Offer
from assay.ecosystems.commands import MAKEFILES, CheckCommands
from assay.ecosystems.detect import named_apart
from assay.ecosystems.monorepo import Monorepo
from assay.ecosystems.registry import ECOSYSTEMS
from assay.sandbox.environment import is_installed
from assay.sandbox.files import file_text

_SHARED = (".pre-commit-config.yaml", ".github/workflows/*.y*ml", "justfile", *MAKEFILES)
"""Files in which a project may name a linter of any language."""
_NO_VERDICT = frozenset({"--fix", "--write", "-w", "--apply", "--watch"})


def offers(root: Path, checks: Sequence[Check]) -> list[Offer]:
    """What the project at `root` is set up to use beside its tests. This runs no command."""
    reached = {check.name: CheckCommands(root, [check]) for check in checks}
    found, scripted = [], []
    for offer in (offer for each in ECOSYSTEMS for offer in each.linter_scripts(root)):
        commands, script = CheckCommands(root, [offer.check]), str(offer.check.run).split()[-1]
        if _NO_VERDICT.isdisjoint(commands.words):
            run_by = next((name for name, by in reached.items() if script in by.npm_scripts), None)
            found.append(offer._replace(run_by=run_by))
            scripted.append(commands)
    globs = [*_SHARED, *(glob for each in ECOSYSTEMS for glob in each.linter_files.split())]
    shared = "\n".join(file_text(file) for glob in globs for file in root.glob(glob))
    for ecosystem in ECOSYSTEMS:
        for linter in ecosystem.linters:
            own_file = any(any(root.glob(glob)) for glob in linter.files.split())
            used = own_file or re.search(linter.words, shared, re.MULTILINE)
            # The project's own script knows which files to give it.
            if used and not any(_runs(script, linter) for script in scripted):
                run_by = next((name for name, by in reached.items() if _runs(by, linter)), None)
                found.append(ecosystem.fit_linter(root, _offer(root, linter, run_by)))
    return found


def offers_by_package(repo: Monorepo, checks: Sequence[Check]) -> list[Offer]:
    """The root's linters, and then each package's own that the root does not run for it."""
    found = offers(repo.root, checks)
    at_root = {offer.check.name for offer in found}
    for folder in repo.folders:
        own = [replace(check, cwd=".") for check in checks if check.cwd == folder]
        for offer in offers(repo.root / folder, own):
            if offer.check.name not in at_root:
                name = f"{posixpath.basename(folder)}-{offer.check.name}"
                check = replace(offer.check, name=name, cwd=folder, paths=repo.paths(folder))
                found.append(offer._replace(check=check))
    renamed = named_apart([offer.check for offer in found], checks)
    return [offer._replace(check=check) for offer, check in zip(found, renamed, strict=True)]


def _runs(commands: CheckCommands, linter: Linter) -> bool:
    words = linter.run.removeprefix("! ").split()
    wanted = {words[0], *(word for word in words[1:2] if word.isalpha())}
    return any(wanted <= {call.program, *call.words} for call in commands.calls)


def _offer(root: Path, linter: Linter, run_by: str | None) -> Offer:
    program = linter.program or linter.run.split()[0]
    lacks = None if is_installed(root, program) else linter.install.format(program=program)
    return Offer(Check(linter.name, linter.run, fix=linter.fix), lacks, run_by)
