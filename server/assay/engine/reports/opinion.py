"""A second opinion as users see it: in the JSON, the Python API, the LSP state and reports."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from assay.engine.reports.verdict import Failure, UriOf, failure_of, failures_json
from assay.verdicts.opinion.records import Opinion


@dataclass(frozen=True, kw_only=True)
class SecondOpinion:
    """What tests that were written from the task alone say of a change. It decides no outcome."""

    status: Literal["agrees", "disagrees", "unknown"]
    reason: str
    failures: tuple[Failure, ...]
    """The tests that fail both on the base and on the change."""
    diff: str = field(repr=False)
    """The tests that it wrote, as a patch on the base."""
    stale: bool
    """The change is no longer the one that the tests ran on."""
    dismissed: bool
    kept: bool


def second_opinion(opinion: Opinion, *, stale: bool = False) -> SecondOpinion:
    return SecondOpinion(
        status=opinion.status.value,
        reason=opinion.reason,
        failures=tuple(map(failure_of, opinion.failures)),
        diff=opinion.diff,
        stale=stale,
        dismissed=opinion.dismissed,
        kept=opinion.kept,
    )


def opinion_json(opinion: Opinion, uri_of: UriOf, *, stale: bool = False) -> dict[str, Any]:
    failures = failures_json(opinion.failures, uri_of)
    return asdict(second_opinion(opinion, stale=stale)) | {"failures": failures}
