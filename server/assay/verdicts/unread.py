"""Whether the checks read the changed code. All functions here are pure."""

from assay.verdicts.code import DECLARATIONS
from assay.verdicts.comparison import fixed, new_failures
from assay.verdicts.observations import CheckRuns, Observations


def unread(seen: Observations) -> tuple[str, ...]:
    """The changed files of code that no check is known to have read."""
    if seen.change is None or seen.requirements.evaluator or any(map(_noticed, readers(seen))):
        return ()
    read = {path for check in readers(seen) for path in check.after.reads.by_tests}
    read |= {path for path in opened(seen) if path.endswith(DECLARATIONS)}
    return tuple(path for path in (*seen.change.code, *seen.change.test_code) if path not in read)


def needs_broken_run(seen: Observations) -> bool:
    """Whether a watch is unsure, or none saw anything, as happens where they do not work."""
    is_unsure = any(check.after.reads.is_unsure for check in readers(seen))
    return bool(unread(seen)) and (is_unsure or not opened(seen))


def readers(seen: Observations) -> list[CheckRuns]:
    """The checks whose reading counts. A linter's does if it is all there is, or was the task."""
    only_linters = not seen.not_run and all(check.after.only_lints for check in seen.checks)
    return [
        check
        for check in seen.checks
        if only_linters
        or not check.after.only_lints
        or (check.before and fixed(check.before, check.after))
    ]


def opened(seen: Observations) -> set[str]:
    return {path for check in seen.checks for path in check.after.reads.opened}


def _noticed(check: CheckRuns) -> bool:
    broken = check.with_broken_code
    return broken is not None and bool(new_failures(broken, check.after))
