"""What runs that found no new failure have still not shown. All functions here are pure.

Unlike a doubt about changed tests, a gap is not closed by the user's agreement.
"""

from typing import NamedTuple

from assay.core.text import listed
from assay.verdicts.comparison import reworded
from assay.verdicts.flaky.merging import failing
from assay.verdicts.observations import Observations
from assay.verdicts.unread import opened, unread

_TELL_THE_USER = "call finish again, and tell the user."
_OLD_FAILURE = (
    "If that failure belongs to the task, fix it. Otherwise leave it and the checks as they are, "
    + _TELL_THE_USER
)


class Gap(NamedTuple):
    topic: str
    reason: str
    """What was not shown and what the user can do, in one sentence."""
    advice: str


def gap_in(seen: Observations) -> Gap | None:
    return _made_flaky(seen) or _never_ran(seen) or _nothing_read(seen) or _built_from_change(seen)


def _made_flaky(seen: Observations) -> Gap | None:
    if not (tests := sorted(test.text for check in seen.checks for test in check.made_flaky)):
        return None
    return Gap(
        f"flaky {seen.fingerprint}",
        f"With the change {listed(tests)} fails in some runs and passes in others, and it was not "
        "flaky without it: look for what depends on order, time or chance.",
        f"Fix that. If the change cannot be the cause, {_TELL_THE_USER}",
    )


def _never_ran(seen: Observations) -> Gap | None:
    """An old failure is excused only if the run went on to its end."""
    for check in seen.checks:
        if not check.after.passed and (unrun := check.after.left_unrun):
            reason = f"An old failure of {check.name} could hide a new one: {unrun}"
            return Gap("never ran", reason, _OLD_FAILURE)
    return None


def _nothing_read(seen: Observations) -> Gap | None:
    """Changed tests that ran do not make up for changed source that none of them reached."""
    wanted = seen.change and (seen.change.code or seen.change.test_code)
    if not (wanted and set(wanted) <= set(unread(seen))):
        return None
    return Gap(
        "unread",
        f"{'Only a linter' if opened(seen).intersection(wanted) else 'No check'} read "
        f"{listed(wanted)}, so the change was not tested: add a test or a build step that uses it.",
        f"If you can do that, do it. Otherwise {_TELL_THE_USER}",
    )


def _built_from_change(seen: Observations) -> Gap | None:
    for check in seen.checks:
        before, unbuilt = check.before, check.before_builds
        if not (seen.change and before and unbuilt):
            continue
        if not failing(check.after) <= failing(unbuilt) or reworded(unbuilt, before):
            return Gap(
                "built",
                f"{check.name} fails without the change too, but it uses ignored files that "
                f"were built after the change ({listed(seen.change.built)}): have the check "
                "build them, in its `setup`.",
                _OLD_FAILURE,
            )
    return None
