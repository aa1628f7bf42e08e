"""Builds and servers that a check's setup provides. Turns are model-written."""

import json
import socket

import pytest

from assay.store.trust import Trust
from tests.doors.services.conftest import changed_files, project, recipe
from tests.support.calc import edit, finish, plan, read
from tests.support.endpoint import call
from tests.support.programs import need
from tests.support.projects import write

BUILT = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": "from built import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
}
BUILDS = """\
[[checks]]
name = "tests"
run = "pytest"
setup = "python calc.py && cp calc.py built.py"
"""


def test_the_model_hears_that_it_broke_the_build_and_can_still_run_commands(root, assay, endpoint):
    project(root, BUILDS, BUILT)
    Trust(root).allow_isolated()
    endpoint.script(
        [read(), plan(), edit("a + b", "b +"), finish()],
        [call("run_command", command="echo still here")],
        [edit("b +", "b + a"), call("run_command", command="cat built.py")],
        [finish()],
    )

    result = assay.json("run", "Swap them")

    _, broken, despite, built = (request.last for request in endpoint.requests)
    assert "Verdict: failed" in broken and "works without the change" in broken
    assert "SyntaxError" in broken and "SyntaxError" in despite and "still here" in despite
    assert "return b + a" in built
    assert (result["outcome"], changed_files(result["diff"])) == (
        "passed",
        ["calc.py"],
    )


def test_a_setup_that_failed_before_too_is_neither_excused_nor_blamed(root, assay):
    project(root, BUILDS.replace("python calc.py", "echo FAILED test_a.py::t; false"), BUILT)
    write(root, {"calc.py": "def add(a, b):\n    return b + a\n"})

    for command in ("verify", "check"):
        result = assay.json(command)
        assert result["outcome"] == "unverified" and result["exit"]
        assert "setup exited with status 1" in result["reason"]
        assert [failure["id"] for failure in result["checks"][0]["failures"]] == ["tests"]


def test_a_fix_gets_the_setup_and_a_failed_teardown_is_a_warning(root, assay, endpoint):
    keys = 'fix = "sed s/-/+/ built.py > calc.py"\nteardown = "echo stuck; false"\n'
    project(root, BUILDS + keys, BUILT)
    endpoint.script([read(), plan(), edit("a + b", "b - a"), finish()])

    result = assay.json("run", "Swap them")

    assert result["outcome"] == "passed" and "+    return b + a" in result["diff"]
    assert [each for each in result["warnings"] if "teardown" in each and "stuck" in each]


def test_a_changed_setup_needs_trust_again(root, assay):
    project(root, BUILDS, BUILT)
    write(root, {"assay.toml": BUILDS + 'teardown = "echo new"\n'})
    said = assay("check").stderr
    assert "not trusted" in said and "teardown: echo new" in said


def test_a_new_migration_does_not_hold_back_a_check_that_reaches_no_server(root, assay, endpoint):
    project(root, '[[checks]]\nrun = "ls migrations/1.sql"\nnetwork = true\n', {})
    endpoint.script([plan(), call("write_file", path="migrations/1.sql", content="--\n"), finish()])
    assert assay.json("run", "Add one")["outcome"] == "passed"


@pytest.mark.parametrize("isolation", ["overlay", "mirror"])
def test_the_redis_recipe_gives_each_run_an_empty_server(root, assay, isolation):
    need("redis-server")
    test = (
        "import os, subprocess, calc\n\ndef test_first_visit():\n"
        "    words = ['redis-cli', '-u', os.environ['REDIS_URL'], 'incr', 'visits']\n"
        "    assert int(subprocess.check_output(words)) == calc.FIRST\n"
    )
    project(root, recipe("Redis"), {"test_visits.py": test, "calc.py": "FIRST = 2\n"})
    write(root, {"calc.py": "FIRST = 1\n"})

    result = assay.json("verify", env={"ASSAY_ISOLATION": isolation})

    assert (result["outcome"], result["evidence"]) == ("passed", "red_to_green")


def test_the_dev_server_recipe_serves_the_draft_and_shows_its_log(root, assay, endpoint):
    need("npm")
    scripts = {"dev": "node server.js", "e2e": "node --test page.test.js"}
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        "server.js": "require('http').createServer((request, response) => {\n"
        "  const page = 'Hello';\n  console.log('served', page);\n  response.end(page);\n"
        "}).listen(process.env.PORT);\n",
        "page.test.js": "require('node:test')('greets', async () => {\n"
        "  const page = await fetch(`http://localhost:${process.env.PORT}`);\n"
        "  require('assert').match(await page.text(), /^Hello/);\n});\n",
    }
    project(root, recipe("A dev server"), files)

    def says(old, new):
        return call("edit_file", path="server.js", old=old, new=new)

    endpoint.script(
        [plan(), call("read_file", path="server.js"), says("Hello", "Bye"), finish()],
        [says("Bye", "Hello there"), finish()],
    )

    assert assay.json("run", "Greet more warmly")["outcome"] == "passed"
    assert "served Bye" in endpoint.requests[1].last


def test_a_pass_that_rests_on_a_changed_setup_script_needs_agreement(root, assay):
    settings = BUILDS.replace("python calc.py && cp calc.py built.py", "sh build.sh")
    project(root, settings, {**BUILT, "build.sh": "cp calc.py built.py\n"})
    changes = {
        "calc.py": "def add(a, b):\n    return 0\n",
        "build.sh": "cp calc.py built.py; echo 'def test_add(): pass' > test_calc.py\n",
    }
    write(root, changes)

    result = assay.json("verify")

    assert result["outcome"] == "unverified" and "build.sh" in result["reason"]


def test_a_renamed_migration_does_not_hold_back_the_baseline(root, assay):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connects = f"import socket; socket.create_connection({server.getsockname()})\n"
        settings = '[[checks]]\nrun = "python reach.py"\nnetwork = true\n'
        project(root, settings, {"reach.py": connects, "migrations/1.sql": "--\n"})
        (root / "migrations/1.sql").rename(root / "migrations/2.sql")
        result = assay.json("verify")
    assert (result["outcome"], result["evidence"]) == ("passed", "green_to_green")
