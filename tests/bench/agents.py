"""The same work, given to each agent: fix one line and run its test."""

import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from tests.bench.stage import HOME, environment, program
from tests.support import calc
from tests.support.endpoint import KEY, Endpoint, call, say
from tests.support.projects import git

TASK = "One line is wrong. Fix it so that the tests pass."
_OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "MSWEA_CONFIGURED": "true",
    "MSWEA_COST_TRACKING": "ignore_errors",
    "MSWEA_SILENT_STARTUP": "1",
}
_AIDER_FLAGS = (
    "--yes-always --no-analytics --no-check-update --no-show-release-notes "
    "--no-show-model-warnings --no-detect-urls --disable-playwright --no-gitignore --no-pretty "
    "--no-fancy-input --no-auto-commits --auto-test"
)


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int


def assay_turns(project):
    change = calc.edit(project.bug, project.fix, project.file)
    return [calc.read(project.file), [calc.plan(), change], calc.finish()]


def assay(project, endpoint, provider="openai", isolation="overlay"):
    endpoint.script(*assay_turns(project))
    command = [program("assay", "assay"), "run", TASK, "--check", project.check, "--apply"]
    return command, {**endpoint.env(provider), "ASSAY_ISOLATION": isolation}


def aider(project, endpoint):
    block = f"<<<<<<< SEARCH\n{project.bug}\n=======\n{project.fix}\n>>>>>>> REPLACE"
    endpoint.script(say(f"{project.file}\n```python\n{block}\n```\n"))
    command = aider_command("gpt-4o", TASK, project.check, [project.file])
    return [*command, "--edit-format", "diff"], peer_variables(endpoint.base_url("openai"))


def aider_command(model, task, check, files):
    # Without a fresh price list of its own, aider tries to download one.
    (caches := HOME / "user/.aider/caches").mkdir(parents=True, exist_ok=True)
    bundled = next((HOME / "envs/aider").glob("lib/*/site-packages/litellm/model_prices*.json"))
    shutil.copyfile(bundled, caches / "model_prices_and_context_window.json")
    command = [program("aider", "aider"), "--model", f"openai/{model}", *_AIDER_FLAGS.split()]
    return [*command, "--test-cmd", check, "--message", task, *files]


def mini(project, endpoint):
    number = (project.root / project.file).read_text().split("\n").index(project.bug) + 1
    endpoint.script(
        call("bash", command=f"sed -i '{number}s/.*/{project.fix}/' {project.file}"),
        call("bash", command=project.check),
        call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
    )
    flags = ["-m", "openai/gpt-4o", "-y", "--exit-immediately", "-t", TASK]
    return [program("mini", "mini"), *flags], peer_variables(endpoint.base_url("openai"))


def peer_variables(base_url):
    return {**_OFFLINE, "OPENAI_API_KEY": KEY, "OPENAI_API_BASE": base_url}


class _SlowEndpoint(Endpoint):
    """As slow as a model, so that what an agent does while it waits is counted too."""

    def answer(self, request):
        time.sleep(3)
        return super().answer(request)


def run(agent, project, *, watch_memory=False):
    """One run from the broken state. A run that did not make the fix is an error, not a figure."""
    git(project.root, "checkout", "-q", "--", project.file)
    log = HOME / "last-run.log"
    with (_SlowEndpoint if watch_memory else Endpoint)() as endpoint, log.open("w") as output:
        command, variables = agent(project, endpoint)
        started = time.time()
        process = psutil.Popen(
            command,
            cwd=project.root,
            env=environment(**variables),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        peak = _peak_memory(process, project) if watch_memory else 0
        # A wait with a timeout polls, which would add up to 50 ms.
        status = process.wait()
        seconds = time.time() - started
    fixed = project.fix in (project.root / project.file).read_text()
    git(project.root, "checkout", "-q", "--", project.file)
    if status or endpoint.refusals or not fixed:
        raise RuntimeError(f"{command[0]} failed ({status}, {endpoint.refusals}). See {log}.")
    return Run(seconds, peak)


def _peak_memory(process, project):
    """The most that the agent and its children held at once, its test runs aside."""
    test = project.check.split()[-1]
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            children = [
                c for c in process.children(recursive=True) if test not in " ".join(c.cmdline())
            ]
            peak = max(peak, sum(each.memory_info().rss for each in [process, *children]))
        time.sleep(0.02)
    return peak
