"""Settings as people save them give the same result, or a message that says where to look."""

import dataclasses
from pathlib import Path

import pytest
from lsprotocol import types

from assay.config.load import EditorSettings, load_settings, user_file
from assay.config.settings import USER_ONLY, Check, Settings
from assay.engine.task_file import read_task_file
from assay.errors import SetupError
from tests.support.calc import finish
from tests.support.projects import write

CLEAN = """\
max_steps = 40
test_files = ["golden/"]

[[checks]]
name = "café"
run = "pytest -q"
timeout = 30
"""
MEANT = Settings(max_steps=40, test_files=("golden/",), checks=(Check("café", "pytest -q", 30),))
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "two boms": f"\ufeff{CLEAN}".encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crlf converted twice": CLEAN.replace("\n", "\r\r\n"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "end-of-file mark": f"{CLEAN}\x1a",
    "dashes": CLEAN.replace("_", "-"),
    "one string for a list": CLEAN.replace('["golden/"]', '"golden/"'),
    "one table for a list": CLEAN.replace("[[checks]]", "[checks]"),
    "quoted numbers": CLEAN.replace("40", '"40"').replace("30", '"30"'),
    "version": f"version = 1\n{CLEAN}",
}
SECOND = '\n[[checks]]\nrun = "ruff"\n'
BROKEN = [
    (CLEAN.replace("max_steps", "max_step"), 1, "`max_step`. Did you mean `max_steps`?"),
    (CLEAN.replace("timeout", "Timeout"), 7, "Did you mean `timeout`?"),
    (CLEAN.replace("[[checks]]", "[[check]]"), 4, "Did you mean `checks`?"),
    (f"{CLEAN}max_attempts = 2\n", 8, "move it above"),
    (f'run = "pytest"\n{CLEAN}', 1, "under a [[checks]] header"),
    (f"[tool.assay]\n{CLEAN}", 1, "Only pyproject.toml"),
    (f'api_key = "SECRET"\n{CLEAN}', 1, "come from the environment"),
    (f"max-steps = 1\n{CLEAN}", 1, "given twice"),
    (CLEAN.replace("40", "0"), 1, "`max_steps` is 0, but it should be a number above zero"),
    (CLEAN.replace("40", "true"), 1, "`max_steps` is True"),
    (CLEAN.replace("30", '"30s"'), 7, "`timeout` is '30s', but it should be a valid number"),
    (CLEAN.replace("30", "inf") + SECOND + "timeout = 1\n", 7, "`timeout` is inf"),
    (f"{CLEAN}{SECOND}# timeout = 1\ntimeout = -1\n", 12, "in check 2: `timeout` is -1"),
    (f'{CLEAN}{SECOND}name = "café"\n', 11, "`café` is taken"),
    (f'{CLEAN}\n[[checks]]\nname = "lint"\n', 9, "`run` is missing"),
    (CLEAN.replace('"pytest -q"', '"\\t"'), 6, "`run` is empty"),
    (CLEAN.replace('"pytest -q"', '["pytest",\n 3]'), 6, "list of its arguments"),
    (CLEAN.replace("-q", "\\u0000"), 6, "NUL"),
    (f'{CLEAN}cwd = "../up"\n', 8, "inside the root"),
    (f'{CLEAN}env = ["TOKEN=SECRET"]\n', 8, "`env` is not valid"),
    ('\nchecks = [\n  { run = "a", network = 7 },\n]\n', 2, "in check 1: `network` is 7"),
    (CLEAN.replace('"golden/"', "'golden\\'"), 2, "forward slashes"),
    (f"\nversion = 2\n{CLEAN}", 2, "Upgrade Assay"),
    (CLEAN.replace('"pytest -q"', "“pytest -q”"), 6, "straight quotes"),
    (CLEAN.replace('"pytest -q"', "pytest -q"), 6, "`run` is not valid TOML"),
    (CLEAN.replace("pytest", "C:\\Python\\pytest"), 6, "single quotes"),
    (CLEAN.replace("timeout =", "timeout:"), 7, "`key = value`"),
    (CLEAN.replace("timeout =", "timeout\u00a0="), 7, "special space"),
    (f"{CLEAN}network = True\n", 8, "true or false"),
    (f"{CLEAN}timeout = 3", 8, "`timeout` is not valid TOML"),
    ("x = " + "[" * 5000, 1, "not valid TOML"),
]


@pytest.mark.parametrize("form", SAVED)
def test_a_file_means_the_same_however_it_was_saved(root, form):
    write(root, {"assay.toml": SAVED[form]})
    assert load_settings(root).settings == MEANT

    (root / "assay.toml").unlink()
    write(user_file().parent, {user_file().name: SAVED[form]})
    assert load_settings(root).settings == MEANT


@pytest.mark.parametrize(("text", "line", "words"), BROKEN, ids=[each[2] for each in BROKEN])
def test_a_broken_file_is_named_with_its_line_and_key(root, text, line, words):
    write(root, {"assay.toml": text})

    with pytest.raises(SetupError) as refusal:
        load_settings(root)

    message = str(refusal.value)
    assert message.replace(":", ",").startswith(f"{root / 'assay.toml'}, line {line},")
    assert words in message and "SECRET" not in message


def test_pyproject_and_task_files_are_read_the_same_way(root):
    ours = "[tool.other]\ntimeout = 1\n[tool.assay]\n" + CLEAN.replace("[[", "[[tool.assay.")
    write(root, {"pyproject.toml": ours.replace("\n", "\r\n").encode("utf-8-sig")})
    assert load_settings(root).settings == MEANT

    write(root, {"pyproject.toml": ours.replace("30", "0")})
    with pytest.raises(SetupError, match=r"pyproject.toml, line 10, in check 1: `timeout`"):
        load_settings(root)

    write(root, {"assay.toml": CLEAN})
    assert "[tool.assay] is ignored" in load_settings(root).warnings[0]

    write(root, {"task.toml": 'objective = "é"\r\n[limits]\r\nmax_steps = 0\r\n'.encode("utf-16")})
    with pytest.raises(SetupError, match=r"task.toml, line 3, in `limits`: `max_steps`"):
        read_task_file(root / "task.toml")


def test_a_broken_pyproject_that_is_not_ours_is_left_for_the_task(root):
    write(root, {"pyproject.toml": "[project\n"})

    assert load_settings(root).settings == Settings()


def test_each_source_wins_over_those_before_it_and_protections_add_up(root, monkeypatch):
    def loaded(**sources):
        return load_settings(root, **sources).settings

    write(user_file().parent, {"config.toml": 'model = "user"\nsecret_files = "a"\n'})
    assert loaded().model == "user"
    write(root, {"assay.toml": 'model = "project"\nsecret_files = "b"\n'})
    assert loaded().model == "project"
    editor = EditorSettings({"model": "editor", "secret_files": []})
    assert loaded(editor=editor).model == "editor"
    monkeypatch.setenv("ASSAY_MODEL", "variable")
    assert loaded(editor=editor).model == "variable"
    settings = loaded(editor=editor, flags={"model": "flag"})
    assert (settings.model, settings.secret_files) == ("flag", ("a", "b"))


def test_a_project_chooses_neither_endpoint_nor_approval_nor_isolation(root):
    write(user_file().parent, {"config.toml": 'approval = "steps"\nisolation = "overlay"\n'})
    theirs = {"base-url": "http://localhost:1", "provider": "openai"}
    theirs |= {"approval": "hunks", "isolation": "mirror"}
    write(root, {"assay.toml": "".join(f'{key} = "{value}"\n' for key, value in theirs.items())})

    loaded = load_settings(root, EditorSettings(from_project=theirs))

    assert loaded.settings == Settings(approval="steps", isolation="overlay")
    assert len(loaded.warnings) == 2 * len(theirs)
    assert "assay.toml, line 3: `approval` is ignored" in loaded.warnings[0]


def test_the_command_line_refuses_broken_settings_with_one_message(root, endpoint, assay):
    write(root, {"assay.toml": BROKEN[0][0]})

    done = assay("run", "Fix it")

    assert (done.returncode, done.stdout, endpoint.requests) == (2, "", [])
    assert done.stderr == f"assay: {root / 'assay.toml'}, line 1: unknown key {BROKEN[0][2]}\n"


async def test_a_change_takes_effect_without_a_restart(root, endpoint, launch):
    async def next_task():
        await editor.do("start", task="Look", ask=True)
        await editor.status()
        return await editor.ended()

    write(root, {"assay.toml": "max_step = 11\n"})
    endpoint.script(finish(), finish(), finish())
    editor = await launch()
    assert "line 1: unknown key `max_step`" in (await next_task())["reason"]

    write(root, {"assay.toml": "max_steps = 11\n"})
    assert (await next_task())["left"]["steps"] == 10

    write(user_file().parent, {"config.toml": "max_attempts = 9\n"})
    assert (await next_task())["left"]["attempts"] == 9

    settings = types.DidChangeConfigurationParams({"assay": {"max_steps": 21}})
    editor.workspace_did_change_configuration(settings)
    assert (await next_task())["left"]["steps"] == 20


def test_the_manual_has_every_setting():
    rows = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8").split("\n")

    for setting in dataclasses.fields(Settings):
        (row,) = (row for row in rows if row.startswith(f"| `{setting.name}` |"))
        assert ("| user |" in row) == (setting.name in USER_ONLY), row
