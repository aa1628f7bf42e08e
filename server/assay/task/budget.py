"""A task's limits, and the detection of a model that repeats itself."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from assay.config.settings import Settings

LIMITS = ("max_attempts", "max_steps", "max_tokens", "max_cost")
"""The settings that make a budget, in the order of its fields."""
_ROUNDS_BY_PERIOD = {1: 4, 2: 3, 3: 3}


@dataclass(frozen=True)
class Budget:
    """An amount of attempts, steps, tokens and dollars. None stands for no limit."""

    attempts: int = Settings.max_attempts
    steps: int = Settings.max_steps
    tokens: int | None = None
    cost: float | None = None

    @classmethod
    def of(cls, settings: Settings) -> "Budget":
        return cls(*(getattr(settings, key) for key in LIMITS))

    def after_step(self) -> "Budget":
        """Spend a step. Call it before the model, so that racing drafts cannot share the last."""
        return replace(self, steps=self.steps - 1)

    def after_reply(self, tokens: int, cost: float | None) -> "Budget":
        return replace(
            self,
            tokens=None if self.tokens is None else max(self.tokens - tokens, 0),
            cost=None if self.cost is None else max(self.cost - (cost or 0), 0),
        )

    def after_attempt(self) -> "Budget":
        return replace(self, attempts=max(self.attempts - 1, 0))

    @property
    def spent(self) -> str | None:
        """The name of a limit that has run out and forbids another call to the model, if any."""
        limits = {"steps": self.steps, "tokens": self.tokens, "cost": self.cost}
        return next((name for name, left in limits.items() if left is not None and left <= 0), None)

    def __str__(self) -> str:
        parts = [f"attempts {self.attempts}", f"steps {self.steps}"]
        parts += [f"tokens {self.tokens:,}"] if self.tokens is not None else []
        parts += [f"${self.cost:.2f}"] if self.cost is not None else []
        return ", ".join(parts)


class Repetition:
    """Notices the same turn again and again, or a short cycle such as A, B, A, B."""

    def __init__(self) -> None:
        self._turns: list[int] = []

    def note(self, turn: Hashable) -> None:
        self._turns = [*self._turns[-8:], hash(turn)]

    def reset(self) -> None:
        self._turns = []

    @property
    def nearly_stuck(self) -> bool:
        return any(self._cycles(n, rounds - 1) for n, rounds in _ROUNDS_BY_PERIOD.items())

    @property
    def stuck(self) -> bool:
        return any(self._cycles(n, rounds) for n, rounds in _ROUNDS_BY_PERIOD.items())

    def _cycles(self, period: int, rounds: int) -> bool:
        return self._turns[-period * rounds :] == self._turns[-period:] * rounds and (
            len(self._turns) >= period * rounds
        )
