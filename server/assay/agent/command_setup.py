"""Giving the model's command a check's setup, so that it works on the same build or database."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from assay.config.settings import Check
from assay.core.errors import AssayError
from assay.core.text import listed
from assay.sandbox.command import Command, Steps
from assay.sandbox.environment import NO_EDITOR
from assay.sandbox.policy.policy import Policy
from assay.sandbox.steps import RUN_NAME

NO_SETUP = "none"


def lending_check(
    checks: Sequence[Check], name: str, *, network: bool, unasked: bool
) -> Check | None:
    """The check whose setup a command gets: the one called `name`, or else the first that it can.

    A command shares the setup's sandbox. So it must have asked for the network if the check has
    that, and one that runs `unasked` cannot take a setup that reaches other files.
    """
    with_steps = [check for check in checks if Steps.of(check)]
    usable = [
        check
        for check in with_steps
        if (network or not check.network) and not (unasked and (check.writable or check.readable))
    ]
    if named := next((check for check in with_steps if check.name == name), None):
        if named not in usable:
            raise AssayError(f"It was not run: set network to true to get the setup of {name}.")
        return named
    if with_steps and name not in ("", NO_SETUP):
        names = listed(check.name for check in with_steps)
        raise AssayError(f"It was not run: setup should be {NO_SETUP}, or one of {names}.")
    # With the network, going without the setup could mean working on the user's own database.
    if name == NO_SETUP and not network:
        return None
    return min(usable, key=lambda check: not check.network, default=None)


def model_command(
    line: str, policy: Policy, checks: Sequence[Check], lender: Check | None
) -> Command:
    """It runs at the root, and no check's variables lead it to the user's own database."""
    env = NO_EDITOR | {
        name: value
        for check in reversed(checks)
        for name, value in check.env.items()
        if RUN_NAME in value
    }
    command = Command(line, Check.timeout, env=env, policy=policy, capture_changes=True)
    if lender is None or (steps := Steps.of(lender, is_check=False)) is None:
        return command
    return replace(
        command,
        timeout=max(command.timeout, lender.timeout),
        cwd=lender.cwd,
        env={**env, **lender.env},
        policy=replace(
            Policy.of(lender), network=policy.network, readable=(*policy.readable, *lender.readable)
        ),
        steps=steps._replace(run_in=posixpath.relpath(".", lender.cwd)),
    )


def for_the_question(lender: Check | None) -> str:
    """What the user should know of the setup, when asked about a command."""
    if lender is None:
        return ""
    reach = [f"write to {listed(lender.writable)}"] if lender.writable else []
    reach += [f"read {listed(lender.readable)}"] if lender.readable else []
    more = f", so it can {' and '.join(reach)}" if reach else ""
    return f" It gets the setup of the check {lender.name}{more}."
