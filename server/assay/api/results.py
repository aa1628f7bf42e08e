"""A task's result. Its fields are the keys of `assay run --json`."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from assay.engine.applying import Expect
from assay.engine.handle import TaskHandle

VerdictStatus = Literal["passed", "failed", "no_new_failures", "unverified"]
Outcome = Literal[VerdictStatus, "answered", "exhausted", "error", "cancelled"]


@dataclass(frozen=True, kw_only=True)
class Failure:
    id: str
    path: str | None
    line: int | None
    message: str
    preexisting: bool


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    name: str
    status: Literal["passed", "failed", "timeout", "skipped"]
    exit_code: int | None
    summary: str
    score: float | None
    failures: tuple[Failure, ...]


@dataclass(frozen=True, kw_only=True)
class Attempt:
    status: VerdictStatus
    summary: str
    score: float | None
    """The evaluator's, if it gave one."""


@dataclass(frozen=True, kw_only=True)
class Usage:
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None
    """In US dollars, if the model's price is known."""


@dataclass(frozen=True, kw_only=True)
class Result:
    task: str
    """The id that `assay show` and `assay apply` take."""
    outcome: Outcome | None
    """None only from a `Toolbox` whose agent has not finished."""
    reason: str
    evidence: Literal["red_to_green", "green_to_green"] | None
    isolation: str | None
    checks: tuple[CheckResult, ...]
    summary: str
    """The model's own words, which decide nothing. For a question, the answer."""
    diff: str = field(repr=False)
    applied: bool
    attempts: tuple[Attempt, ...]
    warnings: tuple[str, ...]
    usage: Usage
    stale: bool = False
    """The outcome is from before the files last changed."""
    files: VerdictStatus | None = None
    """What the checks say of the user's files, where those lack some of the change."""
    agreed: tuple[str, ...] = ()
    """The files whose changes to tests the user has agreed to."""

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def as_dict(self) -> dict[str, Any]:
        """The object that `assay run --json` prints."""
        found = json.loads(json.dumps(asdict(self))).items()
        return {
            key: value for key, value in found if value or key not in ("stale", "files", "agreed")
        }


async def result_of(handle: TaskHandle) -> Result:
    found = await handle.result()
    nested: dict[str, Any] = {
        "checks": tuple(map(_check, found["checks"])),
        "attempts": tuple(Attempt(**attempt) for attempt in found["attempts"]),
        "warnings": tuple(found["warnings"]),
        "usage": Usage(**found["usage"]),
        "agreed": tuple(found.get("agreed", ())),
    }
    return Result(**found | nested)


async def applied(handle: TaskHandle, force: bool) -> Result:
    await handle.apply(Expect.ANYTHING if force else Expect.PASS)
    return await result_of(handle)


async def agreed(handle: TaskHandle) -> Result:
    await handle.agree()
    return await result_of(handle)


def _check(found: Mapping[str, Any]) -> CheckResult:
    return CheckResult(**{**found, "failures": tuple(Failure(**f) for f in found["failures"])})
