"""Secrets reach no request or journal, and files that hold them can still be edited."""

import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest

from assay.workspace.listing import list_files
from assay.workspace.secrets import MARK, Secrets
from tests.support.calc import edit, finish, plan, read
from tests.support.credentials import KEY_LINES, PRIVATE_KEY, TOKEN
from tests.support.endpoint import call
from tests.support.projects import commit_all, write

PASSWORD = "Zq7/hunter@x"
RUN_AND_STOP = (call("run_checks"), call("give_up", reason="Seen."))


def leaked(endpoint, done, *values):
    """Those of `values` that are in a request, the command's output, the state or the cache."""
    homes = [Path(os.environ[f"XDG_{kind}_HOME"]) for kind in ("STATE", "CACHE")]
    journals = [file for home in homes for file in home.rglob("*.jsonl")]
    assert journals
    texts = [file.read_text("latin-1") for file in journals]
    texts += [request.text for request in endpoint.requests] + [done.stdout, done.stderr]
    return [value for value in values if any(value in text for text in texts)]


def test_a_password_in_a_variables_url(calc, endpoint, assay):
    encoded = quote(PASSWORD, safe="")
    show = "import os, urllib.parse as p\nprint(u := os.environ['DATABASE_URL'], p.unquote(u))"
    write(calc, {"show.py": show})
    endpoint.script(*RUN_AND_STOP)

    env = {"DATABASE_URL": f"postgres://app:{encoded}@db/shop"}
    done = assay("run", "Look", "--check", "python show.py; false", env=env)

    assert endpoint.requests[1].last.count(f"postgres://app:{MARK}@db/shop") >= 2
    assert not leaked(endpoint, done, PASSWORD, encoded)


@pytest.mark.parametrize(
    "path", ["api/src/main/resources/app.local.yml", "private/a/b/c/d/e/f/app.yml"]
)
def test_an_ignored_file_at_any_depth(calc, endpoint, assay, path):
    files = {"api/src/main/resources/app.yml": "port: 80\n", ".gitignore": "*.local.yml\nprivate/"}
    write(calc, {**files, path: f"db:\n  password: {PASSWORD}\n"})
    endpoint.script(*RUN_AND_STOP)

    done = assay("run", "Look", "--check", f"cat {path}; false")

    assert f"password: {MARK}" in endpoint.requests[1].last
    assert not leaked(endpoint, done, PASSWORD)


def test_a_checks_own_variables(calc, endpoint, assay):
    env = f'{{ DB_PASSWORD = "{PASSWORD}", SECRET_KEY = "test-secret" }}'
    check = f'[[checks]]\nname = "t"\nrun = "echo $DB_PASSWORD $SECRET_KEY; false"\nenv = {env}\n'
    write(calc, {"assay.toml": check})
    untrusted = assay("run", "Look")
    assert "not trusted" in untrusted.stderr and PASSWORD not in untrusted.stderr
    assert PASSWORD not in assay("doctor").stdout
    assay("trust", "--yes")
    endpoint.script(*RUN_AND_STOP)

    done = assay("run", "Look")

    assert f"{MARK} test-secret" in endpoint.requests[1].last
    assert not leaked(endpoint, done, PASSWORD)

    write(calc, {"assay.toml": ""})
    assert "had a secret in DB_PASSWORD" in assay("resume").stderr


def test_a_token_and_a_key_that_were_never_learnt(calc, endpoint, assay):
    write(calc, {"deploy.txt": f"{TOKEN}\n{PRIVATE_KEY}"})
    lines = call("read_file", path="deploy.txt", start_line=4, end_line=5)
    endpoint.script([call("search", pattern="^[A-Za-z0-9]{64}$"), lines], *RUN_AND_STOP)

    done = assay("run", f"Is {TOKEN} valid?", "--check", "cat deploy.txt; false")

    assert f"deploy.txt:3:{MARK}" in endpoint.requests[1].last
    assert f"KEY-----\n{MARK}" in endpoint.requests[2].last
    assert not leaked(endpoint, done, TOKEN, *KEY_LINES)


def test_a_fixture_is_shown_as_it_is(calc, endpoint, assay):
    write(calc, {"tests/keys.py": f'TOKEN = "{TOKEN}"\nKEY = """{PRIVATE_KEY}"""\n'})
    endpoint.script(read("tests/keys.py"), finish())

    assay("run", "--ask", "What do the tests sign with?")

    assert all(value in endpoint.requests[1].last for value in (TOKEN, *KEY_LINES))


@pytest.mark.parametrize("tool", ["edit_file", "write_file"])
def test_an_edit_keeps_the_values_behind_its_marks(calc, endpoint, assay, tool):
    source = f'client = connect("{TOKEN}", retries=1)\nKEY = """{PRIVATE_KEY}"""\n'
    write(calc, {"conf.py": source})
    wanted = shown = source.replace("retries=1", "retries=3")
    for value in (TOKEN, *KEY_LINES):
        shown = shown.replace(value, MARK)
    change = edit(f'("{MARK}", retries=1)', f'("{MARK}", retries=3)', "conf.py")
    if tool == "write_file":
        change = call("write_file", path="conf.py", content=shown)
    endpoint.script(read("conf.py"), [plan(), change], finish())

    assay("run", "Retry more", "--check", "grep -q retries=3 conf.py")
    assay("apply", assay.json("tasks")[0]["task"])

    assert (calc / "conf.py").read_text() == wanted
    assert not any(value in endpoint.requests[-1].text for value in (TOKEN, *KEY_LINES))


def test_packages_and_a_builds_copies_are_not_secret(root):
    text = f"password: {PASSWORD}\n"
    commit_all(write(root, {".gitignore": "out/\nvendor/", "src/app.yml": text}))
    write(root, {"out/classes/app.yml": text, "vendor/lib/ci.yml": text})
    secrets = Secrets(root)

    assert secrets.learn(files := list_files(root), {}) == set()
    assert secrets.redact(text) == text

    write(root, {"out/classes/app.yml": "password: Zq8-hunter\n"})
    assert secrets.learn(files, {}) == {"out/classes/app.yml"}


def test_a_servers_log_is_redacted():
    code = (
        "import logging, os; from assay.redaction.messages import log_to_stderr; log_to_stderr()\n"
        "logging.error('Failed', exc_info=ValueError(os.environ['DB_PASSWORD']))"
    )
    env = {**os.environ, "DB_PASSWORD": PASSWORD}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert done.stderr == f"ERROR root: Failed\nValueError: {MARK}\n"
