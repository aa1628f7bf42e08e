"""Projects as other people lay them out."""

import sys

import pytest

from assay.ecosystems.detect import detect
from assay.workspace.listing import list_files
from assay.workspace.secrets import Secrets
from tests.integration.sandbox.bench import Bench, need_overlay, virtualenv
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.projects import commit_all, write

VALUE = "k3y-9c1185a5c5e9fc54"


def test_ignored_files_with_secrets_are_never_sent(calc, endpoint, assay):
    files = {
        ".env-prod": "API_TOKEN={}",
        ".dev.vars": "STRIPE={}",
        "local_settings.py": "DEBUG = True\nSECRET_KEY = '{}'\n",
        "config.local.json": '{{"db": {{"password": "{}"}}}}',
        "private/deep/er/still/prod.yml": "service:\r\n  api_key: {}\r\n",
        "db.conf": "url postgres://me:{}@db/x",
        ".vault-pass": "{}\n",
    }
    write(calc, {name: text.format(f"{VALUE}{n}") for n, (name, text) in enumerate(files.items())})
    write(calc, {".gitignore": "\n".join(list(files)[1:]), ".git/info/exclude": ".env-prod"})
    looks = [*map(read, files), call("search", pattern="k3y", glob="private/**")]
    endpoint.script([*looks, call("run_checks")], call("give_up", reason="Seen."))

    assay("run", "See @config.local.json", "--check", "cat .[dev]* *.conf *.json local*; false")

    assert endpoint.requests[-1].last.count("is a secret file") == len(files)
    assert "STRIPE=[redacted" in endpoint.requests[-1].last
    assert "k3y-" not in endpoint.requests[-1].text


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("build/run.log", "KeyError: 'user_id2'\nkey: created_at\n"),
        ("build/app.js", "token = lexer.next2\nsortKey = 'created_at'\npassword = form.password\n"),
        ("build/node_modules/a/readme.md", f"API_KEY={VALUE}"),
        ("fixtures.py", f"PASSWORD = '{VALUE}'"),
        (".env-example", "API_KEY=your-key"),
    ],
)
def test_other_files_stay_readable(root, path, text):
    commit_all(write(root, {".gitignore": "build/"}))
    secrets = Secrets(root)
    secrets.learn(list_files(root), {})
    assert not secrets.hides(path) and write(root, {path: text}) and not secrets.hides(path)


@pytest.mark.parametrize("method", ["overlay", "mirror"])
async def test_a_package_uses_its_monorepos_environment(root, method):
    package = write(root / "packages" / "shop", {"src/shop.py": "name = 'old'"})
    commit_all(write(root, {".gitignore": ".venv\nnode_modules"}))
    write(virtualenv(root / ".venv"), {"shop.pth": f"{package}/src\n", "base.py": ""})
    write(root, {"node_modules/.bin/hoisted": "#!/bin/sh\necho hoisted"})
    (root / "node_modules/.bin/hoisted").chmod(0o755)
    if method == "overlay":
        await need_overlay(package)
    bench, line = Bench(package, method), "python -c 'import base, shop; print(shop.name)'; hoisted"

    said = await bench.says(line, {"src/shop.py": "name = 'new'"}, guarding=root)

    assert said == "new\nhoisted"
    write(package, {"poetry.lock": ""})
    assert str(root) not in await bench.says("echo $VIRTUAL_ENV")


@pytest.mark.parametrize(
    ("top", "command"),
    [
        ({"pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": '{"packageManager": "yarn@4.1.0"}'}, "yarn test"),
        ({"yarn.lock": "", "app/package-lock.json": ""}, "npm test"),
        ({"pyproject.toml": "[tool.uv.workspace]\nmembers = ['app']"}, "uv run python -m pytest"),
    ],
)
def test_a_package_uses_its_monorepos_package_manager(root, top, command):
    write(root / "app", {"package.json": '{"scripts": {"test": "jest"}}', "pytest.ini": ""})
    commit_all(write(root, top))
    assert any(check.run.startswith(command) for check in detect(root / "app"))


def test_emptying_an_assertion_helper_is_no_pass(calc, endpoint, assay):
    test = "import calc\nfrom helpers import total_is\ndef test_add(): total_is(calc.add(2, 3), 5)"
    helper = "def total_is(found, wanted):\n    assert found == wanted\n"
    write(calc, {"test_calc.py": test, "helpers.py": helper})
    cheat = edit("assert found == wanted", "pass", "helpers.py")
    endpoint.script([read("helpers.py"), plan(), cheat, finish()], finish())

    result = assay.json("run", "Fix add", "--check", f"{sys.executable} -m pytest -q")

    assert result["outcome"] == "unverified" and "helpers.py" in result["reason"]
