"""`assay init`: finding a project's checks, trying each, and writing down those that start."""

import asyncio
import json
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from assay.cli.keyboard import confirm, someone_is_there
from assay.cli.screen import Screen
from assay.cli.terminal import Terminal
from assay.config.editing import keys_of
from assay.config.settings import Check, Settings
from assay.core.errors import AssayError
from assay.core.text import printable
from assay.ecosystems.base.ecosystem import Offer
from assay.ecosystems.detect import detect_by_package
from assay.ecosystems.linters import offers_by_package
from assay.ecosystems.monorepo import Monorepo
from assay.engine.checking.trial import Trial, try_check
from assay.engine.project import Project, describe_checks
from assay.store.trust import Trust

_STARTER = """\
# Assay's settings for this project. A task is done only when every check passes on its draft.
# A check also takes: timeout (seconds), cwd, env, paths, setup, teardown, junit, coverage, fix,
# and for the sandbox network, readable, writable, memory and disk.
"""
_NO_CHECKS = """
# No checks were detected. Describe yours like this:
# [[checks]]
# name = "tests"
# run = "make test"
"""
_NETWORK_QUESTION = (
    "Let {name} use the network? Its tests, and those that a task writes, could then change the "
    "data on your servers."
)
_PATHS = "# A package's `paths` leave out the packages that it does not depend on.\n"


async def init(
    terminal: Terminal, linters: bool | None, network: bool | None, *, run: bool
) -> None:
    """With `linters` or `network` unset, a person is asked about each, and a script gets none."""
    screen, root, file = terminal.screen, terminal.root, terminal.root / "assay.toml"
    shared = root / "pyproject.toml"
    if shared.is_file() and b"tool.assay" in shared.read_bytes():
        raise AssayError(f"{shared} already has Assay's settings, under [tool.assay]. Edit those.")
    if file.exists():
        raise AssayError(f"{file} already exists. Edit it, or remove it first.")
    repo = await asyncio.to_thread(Monorepo, root)
    found = await asyncio.to_thread(detect_by_package, repo)
    offers = await asyncio.to_thread(offers_by_package, repo, found)
    wanted, unused = await _with_linters(screen, found, offers, linters)
    project = terminal.engine.project(root)
    trials = await _try_all(screen, project, wanted, network) if run and wanted else None
    trials = trials or [Trial(check, "") for check in wanted]
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(_settings_file(trials, unused))
    except OSError as error:
        raise AssayError(f"{file} could not be written: {error.strerror}.") from error
    screen.line(f"Wrote {file}.")
    checks = [trial.check for trial in trials if trial.starts]
    for line in describe_checks(checks):
        screen.line(f"  {line}")
    if stuck := [trial for trial in trials if not trial.starts]:
        screen.line("These cannot run yet. Once one can, uncomment it in that file.", "yellow")
    for trial in stuck:
        screen.line(f"  {trial.check.name}: {trial.account}")
    if unused:
        screen.line("The project also uses these. To turn one on, uncomment it in that file.")
    for offer in unused:
        screen.line(f"  {offer.check.name}" + (f" (first {offer.lacks})" if offer.lacks else ""))
    if checks:
        first = "`assay trust`, then " if Trust(root).untrusted(checks) else ""
        screen.line(f"Run {first}`assay check`.")
    elif not stuck:
        screen.line("No tests were detected. Add a check to it, with the command that runs yours.")


async def _with_linters(
    screen: Screen, found: Sequence[Check], offers: Sequence[Offer], answer: bool | None
) -> tuple[list[Check], list[Offer]]:
    """The checks to try, and the linters that are left out."""
    checks, unused = {check.name: check for check in found}, []
    answers: dict[object, bool] = {}

    async def is_wanted(check: Check) -> bool:
        if answer is not None or not someone_is_there():
            return bool(answer)
        # One answer serves every package that has the same command.
        if check.run not in answers:
            answers[check.run] = await confirm(screen, f"Use {describe_checks([check])[0]}?")
        return answers[check.run]

    for offer in offers:
        if offer.run_by:
            # All that is left to offer is its fix.
            owner = checks[offer.run_by]
            fixing = replace(owner, fix=offer.check.fix)
            if fixing.fix and not owner.fix and await is_wanted(fixing):
                checks[owner.name] = fixing
        elif not offer.lacks and await is_wanted(offer.check):
            checks[offer.check.name] = offer.check
        else:
            unused.append(offer)
    return list(checks.values()), unused


async def _try_all(
    screen: Screen, project: Project, checks: Sequence[Check], network: bool | None
) -> list[Trial] | None:
    """None if they may not run: they are not trusted, and the sandbox would not hold them."""
    settings: Settings = (await project.settings(needs_checks=False)).settings
    gaps = (await project.isolation(settings).enforcement()).gaps
    if gaps and Trust(project.root).untrusted(checks):
        question = "The sandbox is incomplete here. Run the project's commands anyway, to try them?"
        for line in describe_checks(checks) if someone_is_there() else ():
            screen.line(f"  {line}")
        if not (someone_is_there() and await confirm(screen, question)):
            screen.line("The checks were not tried, since the sandbox is incomplete here.")
            return None

    async def permit(check: Check, blocked: str) -> bool:
        if network is not None or not someone_is_there():
            return bool(network)
        screen.line(f"  {describe_checks([check])[0]}")
        screen.line(f"  {blocked}.")
        return await confirm(screen, _NETWORK_QUESTION.format(name=check.name))

    screen.line("Trying each check once, in the sandbox.")
    trials = []
    for check in checks:
        trials.append(trial := await try_check(project, settings, check, permit))
        screen.line(f"  {check.name}: {trial.account if trial.starts else 'cannot run'}")
    return trials


def _settings_file(trials: Sequence[Trial], unused: Sequence[Offer]) -> str:
    text = _STARTER + (_PATHS if any(trial.check.paths for trial in trials) else "")
    for trial in (each for each in trials if each.starts):
        text += _table(trial.check)
        if trial.without_setup:
            text += _comment(
                f"{_note(trial.account)}\nsetup = {_toml(trial.without_setup.setup)}\n"
            )
    text += "" if trials else _NO_CHECKS
    for trial in (each for each in trials if not each.starts):
        text += _comment(f"\n{_note(trial.account)}{_table(trial.check)}")
    for offer in unused:
        text += _comment((f"\nFirst {offer.lacks}." if offer.lacks else "") + _table(offer.check))
    return text


def _table(check: Check) -> str:
    keys = "".join(f"{key} = {_toml(value)}\n" for key, value in keys_of(check).items())
    return f"\n[[checks]]\n{keys}"


def _note(account: str) -> str:
    return textwrap.fill(printable(account), 98, break_long_words=False, break_on_hyphens=False)


def _comment(text: str) -> str:
    return textwrap.indent(text, "# ")


def _toml(value: object) -> str:
    """JSON and TOML write strings, numbers and lists alike."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
