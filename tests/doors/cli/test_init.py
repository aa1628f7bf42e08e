"""`assay init` on projects with several packages, with a build, or with something missing."""

import json
import socket
import subprocess
import sys
import tomllib

import pytest

from tests.support.home import visits
from tests.support.programs import need
from tests.support.projects import commit_all, git, write

pytestmark = pytest.mark.slow

_NODE_TEST = "require('node:test')('{0}', () => require('assert').equal(require('.').{0}, {1}));"
BACKEND = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["backend"]\n',
    "backend/pyproject.toml": '[project]\nname = "app"\nversion = "1"\n',
    "backend/rate.txt": "2",
    "backend/app.py": "RATE = int(open('rate.txt').read())\n",
    "backend/tests/test_app.py": "import app\n\ndef test_rate():\n    assert app.RATE == 2\n",
    "package.json": '{"workspaces": ["frontend"], "scripts": {"test": "bun --filter web test"}}',
    "bun.lock": "{}",
    "frontend/package.json": '{"name": "web", "scripts": {"test": "playwright test"}}',
    ".gitignore": "__pycache__\n.venv\n",
}


def written(root):
    return tomllib.loads((root / "assay.toml").read_text()).get("checks", [])


def start(root, assay):
    done = assay("init")
    assay("trust", "--yes")
    commit_all(root)
    return done.stdout


def statuses(result):
    return {check["name"]: check["status"] for check in result["checks"]}


@pytest.fixture
def few_programs(tmp_path):
    """A PATH with Python and git, and no package manager."""
    folder = tmp_path / "few"
    write(folder, {"python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'})
    (folder / "python").chmod(0o755)
    for program in ("git", "bwrap"):
        (folder / program).symlink_to(need(program))
    return {"PATH": str(folder)}


def test_only_the_checks_that_can_start_are_used(root, assay, few_programs):
    commit_all(write(root, BACKEND))
    assay("trust", "--yes", env=few_programs)
    detected = assay.json("check", env=few_programs)
    assert statuses(detected) == {"backend": "passed"}
    assert "`bun` was not found" in detected["warnings"][0]

    said = assay("init", env=few_programs).stdout

    assert [(check["name"], check["cwd"]) for check in written(root)] == [("backend", "backend")]
    assert "backend: 1 passed" in said and "frontend: `bun` is not installed" in said
    assert '# run = "bun run test"' in (root / "assay.toml").read_text()


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        (
            {"requirements.txt": "left-out\n", "test_a.py": "import left_out\ndef test_a(): pass"},
            "The package left_out is not installed. Run `python3 -m venv",
        ),
        (
            {"package.json": '{"scripts": {"test": "absent-runner"}}'},
            "`absent-runner` is not installed. Run `npm install`.",
        ),
        (
            {"test_a.py": "import socket\ndef test_a(): socket.create_connection(ADDRESS)"},
            "Its tests need a server on port",
        ),
        ({"pytest.ini": ""}, "No test ran"),
        (
            {"conftest.py": "import app", "app.py": "raise OSError('no settings')"},
            "No test ran: OSError: no settings",
        ),
        (
            {"Makefile": "test:\n\t@echo warning: cannot cache\n\t@pytest --absent\n"},
            "No test ran: ERROR: usage: pytest",
        ),
    ],
    ids=["package", "program", "service", "no tests", "start-up", "after a warning"],
)
def test_what_is_missing_is_named_with_the_remedy(root, assay, files, remedy):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = repr(server.getsockname())
        write(root, {name: text.replace("ADDRESS", address) for name, text in files.items()})
        said = assay("init").stdout

    assert written(root) == [] and remedy in said, said


def test_an_old_vitest_gets_no_option_that_it_would_refuse(root, assay):
    need("node")
    adds = {"title": "adds", "ancestorTitles": [], "status": "passed"}
    suite = {"name": "a.test.js", "status": "passed", "assertionResults": [adds]}
    report = json.dumps({"testResults": [suite]})
    vitest = {
        "node_modules/vitest/package.json": '{"version": "0.30.1"}',
        "node_modules/vitest/vitest.mjs": f"""import fs from "fs";
            const valueOf = (name) => process.argv.find((word) => word.startsWith(name));
            if (valueOf("--bail")) throw new Error("Unknown option `--bail`");
            fs.writeFileSync(valueOf("--outputFile").split("=")[1], `{report}`);""",
    }
    script = '{"scripts": {"test": "node node_modules/vitest/vitest.mjs"}}'
    write(root, vitest | {"package.json": script})

    assert "node: 1 passed" in assay("init").stdout


def test_a_check_gets_the_users_server_only_if_they_agree(root, assay):
    with socket.create_server(("127.0.0.1", 0)) as server:
        test = f"import socket\ndef test_a(): socket.create_connection({server.getsockname()})\n"
        write(root, {"test_a.py": test + "def test_b(): pass\n"})
        assay("init")
        assert "network" not in written(root)[0] and not visits(server)

        (root / "assay.toml").unlink()
        assert "pytest: 2 passed" in assay("init", "--network").stdout
        assert written(root)[0]["network"] and visits(server) == 1


def test_tests_that_need_redis_get_one_of_their_own(root, assay):
    need("redis-server"), need("bwrap")
    test = "import http.client as c\ndef test_a(): c.HTTPConnection('localhost:6379').connect()\n"
    write(root, {"test_a.py": test})

    assert "pytest: 1 passed" in assay("init").stdout
    assert "redis-server" in written(root)[0]["setup"] and "network" not in written(root)[0]


def test_tests_of_code_that_is_not_written_yet_are_a_check(root, assay):
    write(root, {"test_a.py": "import calc\ndef test_a(): pass\n"})
    assay("init")
    assert [check["name"] for check in written(root)] == ["pytest"]


def test_nothing_runs_where_the_sandbox_is_off(root, assay, tmp_path):
    write(root, {"Makefile": f"test:\n\ttouch {tmp_path}/ran\n"})
    assert "not tried" in assay("init", env={"ASSAY_ISOLATION": "unprotected"}).stdout
    assert written(root) and not (tmp_path / "ran").exists()


def packages(root):
    need("npm")
    files = {"package.json": '{"workspaces": ["p/*"]}', ".gitignore": "node_modules\n"}
    for name in ("core", "app"):
        files |= {
            f"p/{name}/package.json": json.dumps(
                {"name": name, "scripts": {"test": "node --test"}}
            ),
            f"p/{name}/index.js": f"exports.{name} = 1;\n",
            f"p/{name}/a.test.js": _NODE_TEST.format(name, 1),
        }
    write(root, files | {"node_modules/.keep": ""})
    (root / "node_modules/core").symlink_to("../p/core")


def test_a_dependency_that_is_added_after_init_is_followed(root, assay):
    packages(root)
    start(root, assay)
    write(root, {"p/core/index.js": "exports.core = 1;\nexports.base = 1;\n"})
    assert statuses(assay.json("verify")) == {"core": "passed", "app": "skipped"}

    manifest = {"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"core": "*"}}
    user = "exports.app = require('core').base;\n"
    write(root, {"p/app/package.json": json.dumps(manifest), "p/app/index.js": user})
    git(root, "commit", "-qam", "Use core")
    write(root, {"p/core/index.js": "exports.core = 1;\nexports.base = 2;\n"})

    assert statuses(assay.json("verify")) == {"core": "passed", "app": "failed"}


def test_a_change_cannot_drop_a_package_s_detected_check(root, assay):
    packages(root)
    commit_all(root)
    assay("trust", "--yes")
    write(root, {"p/app/package.json": '{"name": "app"}'})

    assert assay.json("verify")["exit"] == 1


def test_tests_that_load_their_package_s_build_get_it(root, assay):
    need("npm")
    scripts = {"test": "node --test", "build": "mkdir -p dist && cp source.js dist/index.js"}
    manifest = json.dumps({"main": "dist/index.js", "scripts": scripts})
    files = {"source.js": "exports.one = 1;\n", "a.test.js": _NODE_TEST.format("one", 1)}
    commit_all(write(root, files | {"package.json": manifest, ".gitignore": "dist\n"}))

    assert "node: 1 passed" in assay("init").stdout
    assert written(root)[0]["setup"] == "npm run build"


def test_tests_behind_a_linter_that_fails_are_not_taken_to_have_run(root, assay):
    need("npm")
    scripts = {"test": "run-s lint test:*", "lint": "eslint ."}
    scripts["test:unit"] = "c8 --reporter text node --test"
    programs = {
        "node_modules/.bin/run-s": "#!/bin/sh\nnpm run lint && npm run test:unit\n",
        "node_modules/.bin/eslint": "#!/bin/sh\necho 'a.test.js:1:1: error: old'; exit 1\n",
    }
    files = {"index.js": "exports.one = 1;\n", "a.test.js": _NODE_TEST.format("one", 1)}
    files |= {"package.json": json.dumps({"scripts": scripts}), ".gitignore": "node_modules\n"}
    write(root, files | programs)
    for program in programs:
        (root / program).chmod(0o755)
    assert "which kept its tests from running" in start(root, assay)

    write(root, {"index.js": "exports.one = 2;\n"})

    result = assay.json("verify")
    assert result["outcome"] == "unverified" and "`node --test` comes after" in result["reason"]


EXTENSION = """
    --- setup.py
    from setuptools import Extension, setup
    setup(ext_modules=[Extension("fast", ["fast.c"], optional=True)], py_modules=[])
    --- fast.c
    #include <Python.h>
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast"};
    PyMODINIT_FUNC PyInit_fast(void) {
        PyObject *made = PyModule_Create(&module);
        PyModule_AddIntConstant(made, "ANSWER", 42);
        return made;
    }
    --- test_fast.py
    def test_answer():
        import fast
        assert fast.ANSWER == 42
    --- .gitignore
    *.so
    build
    __pycache__
"""


def test_a_compiled_extension_is_built_for_each_run(root, assay):
    need("gcc")
    write(root, EXTENSION)
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "-i"], cwd=root, check=True)
    assert "pytest: 1 passed" in start(root, assay)

    write(root, {"fast.c": (root / "fast.c").read_text() + "this is not C\n"})

    assert assay.json("verify")["outcome"] == "failed"
