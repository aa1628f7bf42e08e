"""How each agent is started on a task, and how what it prints is read."""

import json
import re
import sys

from tests.bench import stage
from tests.bench.agents import aider_command, peer_variables
from tests.evals.turns import Effect
from tests.support.projects import write

ATTEMPTS = 4
"""aider's own limit, which no option changes: a reply, and three more to mend it."""


class Assay:
    def __init__(self, drafts=1):
        self.drafts = drafts

    def start(self, exercise, terms, url, scratch):
        """The command, and its variables."""
        # A slow model may be silent for minutes while it reads the prompt.
        write(scratch, {"config/assay/config.toml": f"model_timeout = {terms.max_seconds}\n"})
        limits = ["--max-attempts", str(ATTEMPTS), "--max-steps", str(terms.max_steps)]
        limits += ["--race", str(self.drafts)]
        task = [exercise.objective, "--check", exercise.language.command]
        return [sys.executable, "-P", "-m", "assay", "run", *task, *limits, "--apply", "--json"], {
            "ASSAY_PROVIDER": "openai",
            "ASSAY_BASE_URL": url,
            "ASSAY_MODEL": terms.model,
            "XDG_CONFIG_HOME": str(scratch / "config"),
            "XDG_STATE_HOME": str(scratch / "state"),
        }

    def effect(self, printed, files_changed):
        # Its edits go to a draft, so they show as hunks and not on disk.
        return Effect(
            edited=_has_line(r"    hunk ", printed),
            refused=_has_line(r"  Refused ", printed),
            ran_calls=_has_line(r"  \w", printed.partition("\n{\n")[0]),
        )

    def outcome(self, printed, status):
        """Its own word on the task, from what it printed after the last request."""
        found = re.search(r'^ *"outcome": (".*")', printed, re.M)
        return json.loads(found[1]) if found else "error"


class Aider:
    drafts = 1

    def start(self, exercise, terms, url, scratch):
        stage.install("aider")
        check = exercise.language.command
        return aider_command(terms.model, exercise.objective, check, exercise.stub), {
            **peer_variables(url),
            "AIDER_TIMEOUT": str(terms.max_seconds),
            # Or it has the model summarise these short chats, in requests that are no turns.
            "AIDER_MAX_CHAT_HISTORY_TOKENS": "100000",
        }

    def effect(self, printed, files_changed):
        refused = _has_line("The LLM did not conform|Exception while updating files", printed)
        return Effect(edited=files_changed, refused=refused)

    def outcome(self, printed, status):
        """It gives no verdict. It has passed if it ran the tests last and found nothing to mend."""
        if status != 0:
            return "error"
        if _has_line(r"Only \d+ reflections allowed", printed):
            return "exhausted"
        return "passed" if _has_line("Applied edit to ", printed) else "stopped"


def _has_line(start, printed):
    return bool(re.search(f"^(?:{start})", printed, re.M))


AGENTS = {"assay": Assay(), "aider": Aider(), "race": Assay(drafts=3)}
COMPARED = ["assay", "aider"]
