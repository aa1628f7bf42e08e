"""A draft that had ended well when its agent was given one more go, kept to fall back on."""

from dataclasses import dataclass

from assay.draft.draft import Draft
from assay.task.parts import Review
from assay.task.records import Ending, Outcome


@dataclass(frozen=True)
class PassedDraft:
    outcome: Outcome
    draft: Draft
    review: Review
    summary: str
    told_of: str
    """What the agent got that go for."""

    def is_superseded(self, now: Review) -> bool:
        """Whether the user has since asked for something else, or rejected a hunk."""
        then = self.review
        return (now.instructions, now.rejections) != (then.instructions, then.rejections)

    def is_better_than(self, ending: Ending, now: Review) -> bool:
        return not (self.is_superseded(now) or ending.outcome in (self.outcome, Outcome.PASSED))
