"""A plan, and its form as a Markdown checklist that the user can edit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[([ xX])\]\s*)?(\S.*)")


@dataclass(frozen=True)
class Step:
    """One line of the plan."""

    text: str
    done: bool = False


def checklist(plan: Iterable[Step]) -> str:
    return "\n".join(f"- [{'x' if step.done else ' '}] {step.text}" for step in plan)


def parse_checklist(markdown: str) -> tuple[Step, ...]:
    """Every line but a heading is a step, so that nothing the user wrote is dropped."""
    steps = []
    for line in markdown.splitlines():
        if item := _ITEM.match(line):
            steps.append(Step(item[2].strip(), item[1] in ("x", "X")))
        elif line.strip() and not line.startswith("#"):
            steps.append(Step(line.strip()))
    return tuple(steps)
