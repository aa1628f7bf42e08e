"""The mode with the configured model: how much it solves, and at what price."""

import re
from dataclasses import asdict

from assay.config.load import load_settings
from tests.evals.verdicts import AGREES, BROKEN, FALSE_PASS


class Solving:
    def __init__(self, limits, scratch):
        settings = load_settings(scratch).settings
        self._limits = limits
        # Results under other limits, or from another model, are not this run's.
        words = [settings.provider, settings.model, *(f"{k} {v}" for k, v in limits.items())]
        self.name = re.sub(r"[^\w.]+", "-", " ".join(words))

    def runs(self, exercise):
        return {"solve": None}

    def run(self, workshop, _):
        result, files = workshop.give_to_assay(**self._limits)
        solved, outcome = workshop.solves(files), result.outcome
        found = FALSE_PASS if outcome == "passed" and not solved else AGREES
        return {
            "outcome": outcome,
            "solved": solved,
            "attempts": len(result.attempts),
            **asdict(result.usage),
            "finding": BROKEN if outcome in ("error", "cancelled") else found,
            "reason": result.reason,
            "diff": result.diff,
        }

    def describe(self, record):
        solved = "solved" if record["solved"] else "not solved"
        tokens = record["input_tokens"] + record["output_tokens"]
        return f"{record['outcome']}, {solved}, {tokens:,} tokens"

    def columns(self, records):
        def total(key):
            return sum(record[key] for record in records)

        priced = all(record["cost"] is not None for record in records)
        return {
            "Solved": f"{total('solved')} ({total('solved') / len(records):.0%})",
            "False passes": sum(record["finding"] == FALSE_PASS for record in records),
            "Attempts a task": f"{total('attempts') / len(records):.1f}",
            "Input tokens": f"{total('input_tokens'):,}",
            "Of those, cached": f"{total('cached_tokens'):,}",
            "Output tokens": f"{total('output_tokens'):,}",
            "Cost": f"${total('cost'):.2f}" if priced else "unknown",
        }
