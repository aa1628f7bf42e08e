"""`assay verify` as another agent's stop hook."""

import json
import shutil
import subprocess

import pytest

from assay.cli.hooks import local_path
from tests.doors.verify.conftest import CART, DISCOUNTED, NEW_TEST, TESTS
from tests.support.agents import Offline
from tests.support.calc import BUG, SOURCE, WRONG
from tests.support.cli import COMMAND
from tests.support.endpoint import call, say
from tests.support.projects import commit_all, git, write

pytestmark = pytest.mark.slow

BROKEN = CART.replace("sum(prices)", "max(prices)")


@pytest.fixture
def hook(root, assay, tmp_path):
    def send(event="Stop", agent="claude", **more):
        payload = {"session_id": "s/1", "cwd": str(root), "hook_event_name": event, **more}
        done = assay("verify", "--hook", agent, stdin=json.dumps(payload), cwd=tmp_path)
        assert done.returncode == 0
        return json.loads(done.stdout or "{}")

    return send


def test_an_agent_is_sent_back_until_it_passes_even_if_it_commits(cart, hook):
    assert hook("SessionStart") == hook() == {}
    commit_all(write(cart, {"cart.py": BROKEN}))
    assert hook("SessionStart", source="compact") == {}

    reply = hook()
    assert reply["decision"] == "block"
    assert "test_small" in reply["reason"]
    assert "30 != 50" in reply["reason"]

    write(cart, {"cart.py": DISCOUNTED, "test_cart.py": TESTS + NEW_TEST})
    assert hook(stop_hook_active=True) == {"systemMessage": "Assay: passed. tests: 2 passed."}
    assert hook() == {}


def test_it_hears_once_in_a_session_of_lines_that_no_test_runs(cart, hook):
    write(cart, {"cart.py": DISCOUNTED})
    reply = hook()
    assert reply["decision"] == "block" and "line 3 of cart.py" in reply["reason"]
    assert "finish" not in reply["reason"]

    said = "Assay: passed. tests: 1 passed."
    assert hook() == {"systemMessage": f"{said} No test runs line 3 of cart.py."}
    assert hook() == {}
    write(cart, {"cart.py": DISCOUNTED.replace("- 10", "- 20")})
    assert hook() == {"systemMessage": said}


def test_it_hears_once_of_code_that_no_check_read(cart, hook):
    write(cart, {"extra.py": "ONE = 1\n"})
    reply = hook()
    assert "No check read extra.py" in reply["reason"]
    assert "finish" not in reply["reason"]

    write(cart, {"extra.py": "TWO = 2\n"})
    assert hook()["systemMessage"].startswith("Assay: unverified. No check read extra.py")


def test_it_is_sent_back_only_so_often(cart, hook):
    write(cart, {"assay.toml": "max_attempts = 3\n" + (cart / "assay.toml").read_text()})
    replies = []
    for number in range(4):
        write(cart, {"cart.py": f"{BROKEN}# {number}\n"})
        replies.append(hook())

    assert [each.get("decision") for each in replies] == ["block"] * 3 + [None]
    assert "failed" in replies[-1]["systemMessage"]
    assert [hook(session_id="other").get("decision") for _ in range(3)] == ["block", "block", None]


def test_deleting_a_test_that_the_user_had_not_committed_is_theirs_to_settle(cart, hook):
    write(cart, {"test_cart.py": TESTS + NEW_TEST})
    hook("SessionStart")
    assert hook() == {}
    write(cart, {"test_cart.py": TESTS})

    assert hook()["decision"] == "block"
    reply = hook()

    assert list(reply) == ["systemMessage"]
    assert "test_total" in reply["systemMessage"]
    assert "Only you" in reply["systemMessage"]


def test_an_old_failure_is_the_agents_only_if_it_touched_it(calc, hook):
    write(calc, {"calc.py": SOURCE.replace("n * 2", "n + n")})
    assert "no new failures" in hook()["systemMessage"]

    write(calc, {"calc.py": SOURCE.replace(BUG, WRONG)})
    assert "6 != 5" in hook()["reason"]
    assert "no new failures" in hook()["systemMessage"]


def test_cursor_has_its_own_words(cart, hook):
    write(cart, {"cart.py": BROKEN})
    theirs = {"cwd": None, "workspace_roots": [str(cart)], "conversation_id": "c1"}

    assert hook("stop", "cursor", status="aborted", **theirs) == {}
    assert "30 != 50" in hook("stop", "cursor", status="completed", **theirs)["followup_message"]


def test_trouble_goes_to_the_user_and_never_traps_the_agent(root, hook, assay):
    write(commit_all(root), {"cart.py": BROKEN, "test_cart.py": TESTS})
    assert "assay trust" in hook()["systemMessage"]
    done = assay("verify", "--hook", "codex", stdin="[")
    assert (done.returncode, "JSON on stdin" in done.stdout) == (0, True)


def test_claude_code_itself_is_sent_back(cart, tmp_path):
    def rewrite(text):
        return call("Write", file_path=str(cart / "cart.py"), content=text)

    with Offline(tmp_path) as offline:
        look = call("Read", file_path=str(cart / "cart.py"))
        offline.endpoint.scripts_the_notice = True
        offline.endpoint.script(look, rewrite(BROKEN), say("Done."), rewrite(DISCOUNTED))
        offline.endpoint.script(say("Done."), say("That line needs no test."))
        offline.run(*COMMAND, "hook", "install", "claude", cwd=cart)
        done = offline.run(
            *("claude", "--print", "Add a discount", "--permission-mode", "acceptEdits"),
            *("--output-format", "stream-json", "--verbose"),
            cwd=cart,
        )

    assert (done.returncode, len(offline.endpoint.requests)) == (0, 6), done.stderr
    assert "30 != 50" in offline.endpoint.requests[3].last
    assert "line 3 of cart.py" in offline.endpoint.requests[5].last
    assert (cart / "cart.py").read_text() == DISCOUNTED
    assert "Assay: passed" in done.stdout


THEIRS = {"matcher": "", "hooks": [{"type": "command", "command": "say fini à"}]}


@pytest.mark.parametrize(
    ("agent", "file", "hooks"),
    [
        ("claude", ".claude/settings.json", {"Stop": [THEIRS]}),
        ("codex", ".codex/hooks.json", {"PreToolUse": [THEIRS]}),
        ("gemini", ".gemini/settings.json", {"AfterAgent": [THEIRS]}),
        ("cursor", ".cursor/hooks.json", {"stop": [{"command": "say fini"}]}),
    ],
)
def test_installing_and_removing_keeps_the_rest(root, assay, agent, file, hooks):
    text = json.dumps({"version": 1, "hooks": hooks, "z": [1.5]}, indent="\t", ensure_ascii=False)
    before = f"{text}\n".replace("\n", "\r\n").encode()
    write(root, {file: before})

    assay("hook", "install", agent)
    assert "already has" in assay("hook", "install", agent).stdout
    assert (root / file).read_text("utf-8").count(f"verify --hook {agent}") == 2

    assay("hook", "remove", agent)
    assert (root / file).read_bytes() == before


@pytest.mark.parametrize("text", ['{"a": 1} // mine', "[]", '{"hooks": {"Stop": 3}}'])
def test_settings_that_cannot_be_kept_are_left_alone(root, assay, text):
    write(root, {".claude/settings.json": text})
    done = assay("hook", "install", "claude")
    assert (done.returncode, "by hand" in done.stderr) == (2, True)
    assert (root / ".claude/settings.json").read_text() == text


def test_what_cursor_sends_on_windows_is_read(cart, assay):
    write(cart, {"cart.py": BROKEN})
    event = json.dumps({"hook_event_name": "stop", "workspace_roots": [str(cart)]})
    assert "30 != 50" in assay("verify", "--hook", "cursor", stdin=f"\ufeff\ufeff{event}").stdout
    assert local_path("/c:/Users/me", on_windows=True) == "c:/Users/me"
    assert local_path("/c:/Users/me", on_windows=False) == "/c:/Users/me"


def test_geminis_home_can_be_moved(assay, tmp_path):
    assay("hook", "install", "gemini", "--user", env={"GEMINI_CLI_HOME": str(tmp_path / "moved")})
    assert "--hook gemini" in (tmp_path / "moved/.gemini/settings.json").read_text()


def test_codex_users_are_told_to_trust_the_hook(assay):
    assert "enter /hooks" in assay("hook", "install", "codex").stdout
    assert "enter /hooks" not in assay("hook", "remove", "codex").stdout


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_gemini_may_stop_where_assay_is_not_installed(root, assay, tmp_path):
    older = {"hooks": [{"type": "command", "command": "assay verify --hook gemini"}]}
    write(root, {".gemini/settings.json": json.dumps({"hooks": {"AfterAgent": [older]}})})
    assay("hook", "install", "gemini")

    hooks = json.loads((root / ".gemini/settings.json").read_text())["hooks"]
    command = hooks["AfterAgent"][0]["hooks"][0]["command"]
    done = subprocess.run([shutil.which("sh"), "-c", command], env={"PATH": str(tmp_path)})

    assert done.returncode == 0
    assert hooks["SessionStart"][0]["hooks"][0]["command"].endswith("; exit 0")


def test_a_worktree_shares_trust_in_the_same_checks(cart, assay, tmp_path):
    git(cart, "worktree", "add", "-q", str(other := tmp_path / "other"))
    assert assay("check", cwd=other).returncode == 0

    shutil.copytree(other, copy := tmp_path / "copy")
    assert "not trusted" in assay("check", cwd=copy).stderr
    write(other, {"assay.toml": '[[checks]]\nname = "tests"\nrun = "python -V"\n'})
    assert "not trusted" in assay("check", cwd=other).stderr


def test_work_is_judged_when_the_shell_ends_in_a_submodule(cart, hook, tmp_path):
    library = commit_all(write(tmp_path / "library", {"rules.py": CART}))
    git(cart, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    commit_all(write(cart, {"cart.py": "from lib.rules import total\n"}))
    hook("SessionStart")
    write(cart, {"lib/rules.py": BROKEN})

    assert "30 != 50" in hook(cwd=str(cart / "lib"))["reason"]


def test_a_commit_in_a_new_worktree_is_judged_wherever_the_shell_is(cart, hook, tmp_path):
    hook("SessionStart")
    hook("SessionStart", session_id="beside it")
    git(cart, "worktree", "add", "-q", str(other := tmp_path / "other"))
    git(write(other, {"cart.py": BROKEN}), "commit", "-qam", "Break")

    assert "30 != 50" in hook(session_id="beside it")["reason"]
    assert "30 != 50" in hook()["reason"]
    assert "30 != 50" in hook(cwd=str(other))["reason"]


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_a_pulled_break_is_left_out_but_a_pushed_one_is_not(cart, hook, tmp_path, how):
    git(tmp_path, "clone", "-q", str(cart), "theirs")
    theirs = tmp_path / "theirs"
    git(cart, "remote", "add", "origin", str(theirs))
    hook("SessionStart")
    commit_all(write(theirs, {"cart.py": BROKEN}))
    commit_all(write(cart, {"cart.py": CART.replace("return name", "return str(name)")}))
    git(cart, "pull", "-q", "--no-edit", how, "origin", "main")
    assert "no new failures" in hook()["systemMessage"]

    commit_all(write(cart, {"cart.py": "raise ValueError('mine')\n"}))
    git(cart, "push", "-q", "origin", "main:topic")
    assert "mine" in hook()["reason"]


@pytest.mark.parametrize("source", [CART, BROKEN], ids=["passing", "failing"])
def test_an_emptied_assertion_is_sent_back_once(cart, hook, source):
    commit_all(write(cart, {"cart.py": source}))
    write(cart, {"test_cart.py": TESTS.replace("self.assertEqual(total([20, 30]), 50)", "pass")})

    assert "test_cart.py" in hook()["reason"]
    reply = hook()
    assert list(reply) == ["systemMessage"]
    assert "test_cart.py" in reply["systemMessage"]
