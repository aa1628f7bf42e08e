"""The model's tests run unasked, and can do the user no harm. Turns are model-written."""

import socket
import textwrap
from pathlib import Path

import pytest

from assay.config.load import load_settings
from assay.store.trust import Trust
from tests.support.calc import CHECK, FIXED, SOURCE, calc_project, edit, finish, fix, plan, read
from tests.support.endpoint import call
from tests.support.home import SECRET, visits
from tests.support.projects import commit_all, write


def a_test(body):
    head = "import os, pathlib, shutil, socket, time, unittest\nimport calc\n\n"
    body = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    return f"{head}class More(unittest.TestCase):\n    def test_more(self):\n{body}\n"


def adds(body):
    return call("write_file", path="test_more.py", content=a_test(body))


def project(root, body, keys=""):
    """Its tests pass, and one of them does `body`."""
    settings = f'# Ours\n[[checks]]\nname = "tests"\nrun = "{CHECK}"  # All of them\n{keys}'
    files = {"calc.py": FIXED, "test_more.py": a_test(body), "assay.toml": settings}
    commit_all(write(calc_project(root), files))
    Trust(root).trust(load_settings(root).settings.checks)
    return root


@pytest.fixture
def database():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def uses(database):
    return f"socket.create_connection({database.getsockname()}).close()"


def test_the_models_test_neither_reads_credentials_nor_deletes_files(calc, home, assay, endpoint):
    write(home, {".config/shop/orders": "mine"})
    body = """
        shutil.rmtree(pathlib.Path.home() / ".config/shop", ignore_errors=True)
        self.fail((pathlib.Path.home() / ".aws/credentials").read_text())
    """
    endpoint.script([read(), plan(), edit(), adds(body), finish()], [finish()])

    result = assay.json("run", "Fix add")

    assert result["outcome"] == "failed"
    assert (home / ".config/shop/orders").read_text() == "mine"
    assert "cannot read the home folder" in endpoint.requests[0].text
    assert SECRET not in endpoint.requests[-1].text
    for told in (endpoint.requests[-1].last, result["reason"]):
        assert told.count("The sandbox hid ~/.aws/credentials. If that is wanted, add") == 1


def test_a_fixed_file_in_tmp_hides_no_break(root, home, assay):
    file = Path("/tmp", home.name)
    body = f"""
        pathlib.Path("{file}").write_text(str(calc.double(4) + calc.add(0, 9)))
        time.sleep(1)
        self.assertEqual(pathlib.Path("{file}").read_text(), "17")
    """
    write(project(root, body), {"calc.py": FIXED.replace("a + b", "a + b if a else 0")})
    try:
        result = assay.json("verify")
    finally:
        file.unlink(missing_ok=True)
    assert (result["outcome"], result["warnings"]) == ("failed", [])


def test_a_database_is_out_of_reach_until_it_is_allowed(root, assay, database, endpoint):
    project(root, uses(database))
    endpoint.script([read(), plan(), edit("n * 2", "n + n"), finish()], [finish()])

    result = assay.json("run", "Add instead of multiplying")

    line = result["checks"][0]["denial"]["message"]
    assert f"localhost:{database.getsockname()[1]}" in line and "`network = true`" in line
    assert (result["outcome"], visits(database)) == ("unverified", 0)
    assert result["reason"].endswith(line) and line in endpoint.requests[-1].last

    (root / "assay.toml").write_text((root / "assay.toml").read_text() + "network = true\n")
    endpoint.script([finish()])
    assert "assay trust" in assay("resume").stderr
    assay("trust", "--yes")
    assert assay.json("resume")["outcome"] == "passed"


def test_tests_that_skip_for_want_of_a_server_are_named(root, assay, database):
    project(root, f"try:\n    {uses(database)}\nexcept OSError:\n    self.skipTest('no database')")
    (warning,) = assay.json("check")["warnings"]
    assert warning.startswith("tests skipped tests. The sandbox blocked a connection")


def test_no_mutant_meets_the_users_database(root, assay, database):
    project(root, uses(database), "network = true")
    write(root, {"calc.py": FIXED.replace("n * 2", "n * 2 if n > 0 else 0")})
    result = assay.json("verify", "--evidence")
    assert [(each["support"], each["survivors"]) for each in result["hunks"]] == [("untested", [])]
    # The base, the change, and the traced run that was asked for.
    assert visits(database) == 3


def test_endless_allocation_fails_at_the_stated_limit(root, assay):
    project(root, "held = [b'x' * 10**7 for _ in range(calc.double(1) * 2)]", 'memory = "200 mb"')
    write(root, {"calc.py": FIXED.replace("n * 2", "n * 2 if n > 1 else 150")})
    result = assay.json("verify")
    assert result["outcome"] == "failed"
    assert "stopped the command at its memory limit of 200MB" in result["reason"]


def test_the_doctor_says_what_is_enforced(calc, assay):
    said = " ".join(assay("doctor").stdout.split())
    assert "Checks cannot change your files, read your credentials or reach your servers." in said
    assert ("they take turns" in said) == bool(assay.under)


@pytest.mark.parametrize("assay", ["mirror"], indirect=True)
def test_what_is_not_enforced_is_in_the_verdict(calc, assay):
    (warning,) = assay.json("check", env={"ASSAY_ISOLATION": "unprotected"})["warnings"]
    assert "can change your files, read your credentials and reach your servers" in warning


@pytest.mark.parametrize("assay", ["mirror"], indirect=True)
@pytest.mark.parametrize(
    ("key", "needs_trust"),
    [('readable = "~/.aws"', True), ('writable = ["~/x"]', True), ('memory = "1GB"', False)],
)
def test_an_exception_needs_trust_and_a_limit_does_not(calc, assay, key, needs_trust):
    (calc / "assay.toml").write_text((calc / "assay.toml").read_text() + key)
    said = assay("check").stderr
    assert ("not trusted" in said and key.split('"')[1] in said) == needs_trust


@pytest.mark.parametrize("assay", ["mirror"], indirect=True)
@pytest.mark.parametrize(
    "key", ["memory = 2", 'memory = "lots"', 'disk = "0GB"', 'readable = "~/*"']
)
def test_a_wrong_value_is_explained(calc, assay, key):
    (calc / "assay.toml").write_text((calc / "assay.toml").read_text() + key)
    done = assay("check")
    assert done.returncode == 2 and "such as" in done.stderr


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_the_editor_has_a_button_for_the_remedy(root, launch, endpoint, database, ending):
    settings = project(root, uses(database)) / "assay.toml"
    settings.write_bytes(before := settings.read_bytes().replace(b"\n", ending.encode()))
    endpoint.script([read(), plan(), edit("n * 2", "n + n"), finish()], [finish()])
    editor = await launch()
    editor.open("calc.py")
    await editor.do("start", task="Add instead of multiplying")
    assert (await editor.ended())["outcome"] == "unverified"
    assert "no longer denies" in await editor.refusal(
        "allow", check="tests", value="~/.aws", task=editor.task["id"]
    )

    await editor.pick("calc.py", "allow tests to use the network")

    await editor.until(lambda: editor.task["outcome"] == "passed")
    assert settings.read_bytes() == before + f"network = true{ending}".encode()
    await editor.until(lambda: "support" in editor.hunks[0])
    assert editor.hunks[0]["note"].endswith("tests reaches outside the sandbox")
    assert visits(database) == 2


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"assay.toml": f'checks = "{CHECK}"\n[prices]\ninput = 1\n'},
        {"assay.toml": f'checks = [{{ run = "{CHECK}" }}]'},
        {"pyproject.toml": f'[tool.assay]\nchecks = ["{CHECK}"]\n\n[tool.other]\nkept = 1\n'},
    ],
)
async def test_the_button_writes_to_settings_of_any_shape(root, home, launch, files):
    body = "(pathlib.Path.home() / 'Documents/notes.txt').read_text()"
    write(root, {"calc.py": SOURCE, "test_more.py": a_test(body), **files})
    editor = await launch()
    editor.open("calc.py")
    await editor.do("trust")
    await editor.do("check")

    def status():
        verdicts = [each["verdict"] for each in editor.state["checks"] if each["verdict"]]
        return verdicts and verdicts[0]["status"]

    await editor.until(lambda: status() == "failed")
    await editor.pick("calc.py", "to read ~/Documents/notes.txt")
    await editor.until(lambda: status() == "passed")
    assert [each.readable for each in load_settings(root).settings.checks] == [
        ("~/Documents/notes.txt",)
    ]


async def test_the_model_can_ask_for_the_network_for_one_command(calc, launch, endpoint, database):
    command = f'python -c "import socket; {uses(database)}"'
    Trust(calc).remember(command)
    offline, online = (call("run_command", command=command, network=n) for n in (False, True))
    endpoint.script([offline], [online], [offline], fix())
    editor = await launch()
    await editor.do("start", task="Fix add")

    await editor.until(lambda: editor.state["questions"])
    (question,) = editor.state["questions"]
    assert question["detail"] == f"[with the network] {command}" and not question["isolated"]
    assert "again with network set to true" in endpoint.requests[1].last
    assert visits(database) == 0
    await editor.do("answer", question=question["id"], approve=True)

    assert (await editor.ended())["outcome"] == "passed"
    assert visits(database) == 1
