"""The mode that gives the same tasks and the same model to each agent, as a user would run it.

Each agent gets the same sentence, which names the file, the same test command and four attempts.
aider also gets the file as an argument, uses its edit format for an unknown model and tests after
each edit. A proxy records every request, and sets temperature 0 and one reply length for both.
The agent `race` is Assay with three drafts, which share those attempts and keep their own
temperatures. Its turns overlap, so which of them were wasted cannot be told.

A task is solved if the original tests pass on the program as it was left on disk, so a right draft
that Assay did not apply is not counted. Time runs from launch to exit. A run whose endpoint failed
is in no figure. Beside the results, each run has its transcript as .txt, its requests and replies
as .json, and the agent's output as .log. Any key for the endpoint goes in ASSAY_API_KEY.
"""

import json
import os
import re
import subprocess
import time
from collections import Counter
from dataclasses import asdict, dataclass

from tests.bench import stage
from tests.evals.agents import AGENTS
from tests.evals.recorder import Recorder
from tests.evals.transcript import transcript
from tests.evals.turns import WASTE, waste
from tests.evals.verdicts import AGREES, BROKEN, FALSE_PASS
from tests.evals.workshop import end_process
from tests.support.projects import git, write

OUT_OF_TIME = "out of time"


@dataclass(frozen=True)
class Terms:
    """What every agent is held to. Results under other terms are not this run's."""

    model: str
    max_steps: int = 12
    max_reply_tokens: int = 600
    max_seconds: int = 900


class Comparing:
    def __init__(self, agents, base_url, terms, scratch, kept):
        self._agents, self._base_url, self._terms, self._scratch = agents, base_url, terms, scratch
        self.name = re.sub(r"[^\w.]+", "-", " ".join(map(str, ["agents", *asdict(terms).values()])))
        self._transcripts = kept / self.name

    def runs(self, exercise):
        return {name: name for name in self._agents}

    def run(self, workshop, name):
        agent, exercise, root = AGENTS[name], workshop.exercise, workshop.fresh_project()
        stem = self._transcripts / name / exercise.id
        stem.parent.mkdir(parents=True, exist_ok=True)
        log = stem.with_suffix(".log")

        def observe():
            return log.stat().st_size, _solution(exercise, root)

        overrides = {"max_tokens": self._terms.max_reply_tokens}
        overrides |= {"temperature": 0} if agent.drafts == 1 else {}
        with Recorder(self._base_url, overrides, observe) as recorder:
            command, variables = agent.start(exercise, self._terms, recorder.url, self._scratch)
            started = time.monotonic()
            status = self._wait(command, variables, root, log)
            seconds = time.monotonic() - started
        exchanges, output = recorder.exchanges, log.read_bytes()
        offsets, states = zip(*(each.seen for each in exchanges), observe(), strict=True)
        opening, *printed = (
            output[start:end].decode(errors="replace")
            for start, end in zip((0, *offsets), offsets, strict=False)
        )
        last = printed[-1] if printed else opening
        outcome = OUT_OF_TIME if status is None else agent.outcome(last, status)
        # A request that got no whole reply is no turn.
        turns = {
            n: (each.reply, agent.effect(printed[n], states[n] != states[n + 1]))
            for n, each in enumerate(exchanges)
            if each.reply["stop"]
        }
        labels = dict(zip(turns, waste(list(turns.values()), outcome == "passed"), strict=True))
        text = transcript(opening, exchanges, printed, [labels.get(n) for n in range(len(printed))])
        raw = [{"request": each.request, "reply": each.reply} for each in exchanges]
        write(
            stem.parent,
            {
                f"{stem.name}.txt": f"{text}\n{'=' * 20} The files changed\n{git(root, 'diff')}",
                f"{stem.name}.json": json.dumps(raw, indent=2),
            },
        )
        solved = workshop.solves(states[-1])
        # The time limit may cut a reply short. Any other that is missing is the endpoint's fault.
        due = exchanges[:-1] if status is None else exchanges
        if agent.drafts > 1:
            # So may a race's end, whichever replies are under way.
            due = sorted(due, key=lambda each: bool(each.reply["stop"]))
        unanswered = not exchanges or (due and not due[-1].reply["stop"])
        found = FALSE_PASS if outcome == "passed" and not solved else AGREES
        return {
            "outcome": outcome,
            "exit_code": status,
            "solved": solved,
            "turns": list(labels.values()),
            "seconds": round(seconds, 1),
            "input_tokens": _tokens(exchanges, "prompt_tokens"),
            "output_tokens": _tokens(exchanges, "completion_tokens"),
            "finding": BROKEN if unanswered or outcome == "error" else found,
            "reason": f"See {stem}.txt",
        }

    def _wait(self, command, variables, root, log):
        """The exit status, which is None if time ran out."""
        plain = {"PYTHONUNBUFFERED": "1", "PATH": os.environ["PATH"]}
        stage.HOME.mkdir(parents=True, exist_ok=True)
        with log.open("wb") as output:
            process = subprocess.Popen(
                command,
                cwd=root,
                env=stage.environment(**variables, **plain),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            return process.wait(self._terms.max_seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            end_process(process)

    def describe(self, record):
        solved = "solved" if record["solved"] else "not solved"
        turns = record["turns"]
        wasted = sum(map(bool, turns))
        return f"{solved}, {record['outcome']}, turns: {len(turns)}, wasted: {wasted}"

    def tables(self, records):
        """The totals of each agent, then each task."""
        by_agent = {name: [r for r in records if r["name"] == name] for name in self._agents}
        totals = [{"Agent": name} | _totals(own) for name, own in by_agent.items() if own]
        tasks = {}
        for record in records:
            row = tasks.setdefault(record["task"], dict.fromkeys(self._agents, "not run"))
            row[record["name"]] = f"{self.describe(record)}, {record['seconds']:.0f} s"
        return [totals, [{"Task": task} | row for task, row in tasks.items()]]


def _solution(exercise, root):
    files = {name: root / name for name in exercise.stub}
    return {
        name: file.read_bytes().decode(errors="replace") if file.exists() else None
        for name, file in files.items()
    }


def _tokens(exchanges, kind):
    return sum(each.reply["usage"].get(kind) or 0 for each in exchanges)


def _totals(records):
    def total(key):
        return sum(record[key] for record in records)

    turns = Counter(label for record in records for label in record["turns"])
    ways = ", ".join(f"{turns[way]} {way}" for way in WASTE if turns[way])
    return {
        "Solved": f"{total('solved')} of {len(records)}",
        "Turns": turns.total(),
        "Wasted turns": f"{turns.total() - turns[None]} ({ways})" if ways else 0,
        "Time": f"{total('seconds'):,.0f} s",
        "Input tokens": f"{total('input_tokens'):,}",
        "Output tokens": f"{total('output_tokens'):,}",
        "False passes": sum(record["finding"] == FALSE_PASS for record in records),
        "Unsolved with exit status 0": sum(
            record["exit_code"] == 0 and not record["solved"] for record in records
        ),
    }
