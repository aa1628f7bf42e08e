"""How long the evidence and a first failure take on slow suites, and whether the evidence is true.

The commits are those of a plan (see slow_suites.toml), each as an uncommitted change on its parent.
A time "in suites" is over that of the plain suite on the same commit, run just before, with its
bytecode and build caches warm. Assay starts with no cache of its own unless the part says so.

| Part | What is timed |
|---|---|
| `verify` | `assay verify --evidence` as a whole, and its `evidence_seconds`. Every commit has it |
| `mutmut` | mutmut on the changed functions (see `mutmut`), beside both of those times |
| `server` | `assay.verify` in a language server, to its answer and to the end of the evidence |
| `hook` | The stop hook, to its answer |
| `edit` | From a model's breaking edit to its hearing of the failure, with what `verify` cached |
| `first-edit` | The same in a project that Assay has never seen |
| `save` | From saving that break to its diagnostic, with what `verify` cached |
| `confirm` | Nothing. It reverts by hand each hunk of code that `verify` called `untested` |

`support` is compared with reverting the plan's sample of hunks (see `truth`), and `uncovered` with
the language's own coverage tool, on the hunks' lines that this tool counts.
"""

import os
import shutil
import time
import tomllib
import uuid
from functools import cache, partial
from pathlib import Path
from statistics import median

from assay.core.errors import AssayError
from tests.evals.history import editor, mutmut
from tests.evals.history.breaks import is_code
from tests.evals.history.by_hand import run_suite, with_flags
from tests.evals.history.checkout import verify
from tests.evals.history.evidence import height, place
from tests.evals.history.outcomes import share
from tests.evals.history.timing import hook
from tests.evals.history.truth import Truth

PLAN = Path(__file__).with_name("slow_suites.toml")
PARTS = ("verify", "mutmut", "server", "hook", "edit", "first-edit", "save", "confirm")
_LARGE = 20
"""Hunks."""


class Speed:
    name = "speed"

    def __init__(self, options, ledger):
        self._options, self._ledger = options, ledger

    def trials(self, checkout, by_hand, _):
        options, project = self._options, checkout.root.name
        plan = tomllib.loads(options.plan.read_text("utf-8")).get(project, {})
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.update(plan.get("env", {}))
        tools = options.folder.resolve() / ".tools" / project
        for entry in plan.get("commits", [])[: options.commits]:
            commit = checkout.commit(entry["id"])
            truth = Truth(checkout, by_hand, commit, tools)
            sample = truth.sample(options.max_reverts or entry["reverts"])
            wanted = {"verify", "confirm", *entry.get("also", ())} & {*(options.part or PARTS[:-1])}
            if "verify" in wanted:
                truth.lines()
                for hunk in sample:
                    truth.support(hunk)
            if wanted & {"edit", "first-edit", "save"}:
                truth.caught_break()
            trials = _Trials(checkout, commit, truth, sample, self._ledger)
            by_part = {
                "verify": trials.verify,
                "mutmut": partial(trials.mutmut, tools, plan.get("mutmut", {})),
                "server": trials.server,
                "hook": trials.hook,
                "edit": partial(trials.failure, editor.edit_to_failure, is_known=True),
                "first-edit": partial(trials.failure, editor.edit_to_failure, is_known=False),
                "save": partial(trials.failure, editor.save_to_failure, is_known=True),
                "confirm": trials.confirm,
            }
            yield from ((commit, f" {part}", by_part[part]) for part in PARTS if part in wanted)

    def columns(self, records):
        def of(key):
            return [record[key] for record in records if key in record]

        def middle(title):
            ratios = [each[title] for each in of("ratios") if title in each]
            return f"{median(ratios):.2f} (of {len(ratios)})" if ratios else ""

        def pooled(key):
            return share([*{k: v for each in of(key) for k, v in each.items()}.values()])

        suites = of("suite_seconds")
        return {
            "Suite": f"{median(suites):.1f} s" if suites else "",
            **{title: middle(title) for title in _RATIOS},
            **{title: pooled(title) for title in _SHARES},
        }


_RATIOS = (
    *("Evidence", "Whole command", "Evidence, large", "Whole command, large"),
    *("Evidence over mutmut", "Whole command over mutmut"),
    *("Server, evidence", "Server, whole", "Hook", "Edit", "First edit", "Save"),
)
_SHARES = ("Unknown", "Support agrees", "Unrun lines marked", "Run lines marked")


class _Trials:
    def __init__(self, checkout, commit, truth, sample, ledger):
        self._checkout, self._commit, self._truth = checkout, commit, truth
        self._sample, self._ledger = sample, ledger
        self._suite = cache(self._time_suite)
        self._caches = checkout.root.parent / ".caches" / commit.id

    def verify(self):
        env = self._propose("verify")
        started = time.monotonic()
        result = verify(self._checkout.root, "--evidence", "--allow-test-changes", env=env)
        whole = time.monotonic() - started
        _require_pass(result)
        hunks, evidence = result["hunks"], result["evidence_seconds"]
        size = ", large" * (len(hunks) >= _LARGE)
        record = self._timed({f"Evidence{size}": evidence, f"Whole command{size}": whole})
        unknown = {self._key(h): h["support"] == "unknown" for h in hunks if h["support"] != "test"}
        support, lines = self._support(hunks, self._sample), self._lines(hunks)
        record["gist"] += f", unknown {share(unknown.values())}"
        return (record | support | lines) | {
            "Unknown": unknown,
            "hunks": hunks,
            "evidence_seconds": evidence,
            "whole_seconds": whole,
            "faults": support["faults"] + lines["faults"],
        }

    def mutmut(self, tools, settings):
        ours = self._verified()
        theirs = mutmut.run(self._checkout, self._commit, tools, settings)
        ratios = {
            "Evidence over mutmut": ours["evidence_seconds"] / theirs["mutmut_seconds"],
            "Whole command over mutmut": ours["whole_seconds"] / theirs["mutmut_seconds"],
        }
        survivors = sum(len(hunk["survivors"]) for hunk in ours["hunks"])
        gist = (
            f"{_in_words(ratios)}; mutmut took {theirs['mutmut_seconds']:.1f} s, and "
            f"{theirs['survived']} of its {theirs['mutants']} mutants survived; "
            f"Assay named {survivors} survivors"
        )
        return theirs | {"ratios": ratios, "gist": gist, "faults": []}

    def server(self):
        result, verdict, whole = editor.verify(self._checkout.root, self._propose("server"))
        _require_pass(result)
        return self._timed({"Server, evidence": whole - verdict, "Server, whole": whole})

    def hook(self):
        checkout, commit, session = self._checkout, self._commit, uuid.uuid4().hex
        env = self._propose("hook")
        checkout.go_to(commit.parent)
        hook(checkout.root, session, "SessionStart", env)
        checkout.propose(commit.id, commit.parent)
        self._compile()
        started = time.monotonic()
        answer = hook(checkout.root, session, "Stop", env).stdout
        seconds = time.monotonic() - started
        if not answer or "not checked" in answer:
            raise AssayError(f"The hook gave no verdict. {answer}")
        return self._timed({"Hook": seconds}) | {"answer": answer}

    def failure(self, to_failure, *, is_known):
        if not (fault := self._truth.caught_break()):
            raise AssayError("By hand, the suite catches none of the breaks.")
        env = self._propose("edit")
        if is_known:
            self._verified()
            shutil.copytree(self._caches / "verify", self._caches / "edit", dirs_exist_ok=True)
        self._checkout.git("reset", "--quiet", "--soft", self._commit.id)
        seconds = to_failure(self._checkout.root, env, fault)
        is_save = to_failure is editor.save_to_failure
        title = "Save" if is_save else "Edit" if is_known else "First edit"
        return self._timed({title: seconds}) | {"break": str(fault)}

    def confirm(self):
        hunks = self._verified()["hunks"]
        claims = {place(hunk) for hunk in hunks if hunk["support"] == "untested"}
        chosen = [h for h in self._truth.hunks() if place(h) in claims and is_code(h["path"])]
        record = self._support(hunks, chosen)
        return record | {"gist": f"agrees {share(record['Support agrees'].values())}"}

    def _support(self, hunks, chosen):
        said, agrees, faults = {place(hunk): hunk["support"] for hunk in hunks}, {}, []
        for hunk in (hunk for hunk in chosen if said.get(place(hunk)) not in ("unknown", "test")):
            ours, true = said.get(place(hunk), "missing"), self._truth.support(hunk)
            agrees[self._key(hunk)] = ours == true
            faults += [f"SUPPORT: {place(hunk)} is {ours}, but {true} by hand."] * (ours != true)
        return {"Support agrees": agrees, "faults": faults}

    def _lines(self, hunks):
        marked, faults, lines = {True: {}, False: {}}, [], self._truth.lines()
        for hunk in hunks:
            ran = lines.get(hunk["path"], {})
            for line in ran.keys() & range(hunk["line"], hunk["line"] + height(hunk["new"])):
                where, is_marked = hunk | {"line": line}, line in (hunk.get("uncovered") or ())
                marked[ran[line]][self._key(where)] = is_marked
                if is_marked and ran[line]:
                    faults.append(f"UNCOVERED: {place(where)}, but by hand it runs.")
        return {
            "Unrun lines marked": marked[False],
            "Run lines marked": marked[True],
            "faults": faults,
        }

    def _key(self, hunk):
        return f"{self._commit.id[:8]} {place(hunk)}"

    def _verified(self):
        record = self._ledger.get(self._checkout.root.name, f"{self._commit.id} verify")
        if not record or "broken" in record:
            raise AssayError("This part needs a result of the part `verify`. Run that first.")
        return record

    def _propose(self, name):
        """Lay out the change, and return the variables that give Assay an empty cache."""
        self._suite()
        self._checkout.propose(self._commit.id, self._commit.parent)
        self._compile()
        shutil.rmtree(self._caches / name, ignore_errors=True)
        (self._caches / name).mkdir(parents=True)
        # Go's build cache would move with it, and a developer has that one warm.
        builds = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "go-build")
        go = {"GOCACHE": os.environ.get("GOCACHE", str(builds))}
        return go | {"XDG_CACHE_HOME": str(self._caches / name)}

    def _compile(self):
        """Warm the caches without running a test. jest's is keyed by content, and is warm."""
        idle = {"pytest": "--collect-only", "go test": "-exec true"}
        checks = [each for each in self._checkout.checks if any(name in each for name in idle)]
        run_suite(self._checkout.root, with_flags(checks, idle), keeps_bytecode=True)

    def _time_suite(self):
        self._checkout.go_to(self._commit.id)
        self._compile()
        run = run_suite(self._checkout.root, self._checkout.checks, keeps_bytecode=True)
        if not run.passed:
            raise AssayError(f"The commit fails by hand. {run.last_words}")
        return run.seconds

    def _timed(self, seconds):
        suite = self._suite()
        ratios = {title: each / suite for title, each in seconds.items()}
        gist = f"suite {suite:.1f} s; in suites, {_in_words(ratios)}"
        return {"suite_seconds": suite, "ratios": ratios, "gist": gist, "faults": []}


def _in_words(ratios):
    return ", ".join(f"{title.lower()} {ratio:.2f}" for title, ratio in ratios.items())


def _require_pass(result):
    if result["outcome"] != "passed":
        raise AssayError(f"The outcome is {result['outcome']}. {result['reason']}")
