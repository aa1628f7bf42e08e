"""Settings as people save them give the same result, or a message that says where to look."""

import dataclasses
from pathlib import Path

import pytest
from lsprotocol import types

from assay.config.load import EditorSettings, load_settings, user_file
from assay.config.settings import USER_ONLY, Check, Settings
from assay.core.errors import SetupError
from assay.engine.running.request import read_task_file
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
    (CLEAN.replace("max_steps", "max_step"), ": unknown key `max_step`. Did you mean `max_steps`?"),
    (CLEAN.replace("timeout", "Timeout"), "check 1: unknown key `Timeout`. Did you mean `timeout`"),
    (CLEAN.replace("[[checks]]", "[[check]]"), "Did you mean `checks`?"),
    (f"{CLEAN}max_attempts = 2\n", "`max_attempts`. It is a setting of its own: move it above"),
    (f'run = "pytest"\n{CLEAN}', "`run`. It belongs to a check"),
    (f"[tool.assay]\n{CLEAN}", "Only pyproject.toml"),
    (f'api_key = "SECRET"\n{CLEAN}', "`api_key`. API keys come from the environment"),
    (f"max-steps = 1\n{CLEAN}", "`max_steps` is given twice"),
    (CLEAN.replace("40", "0"), "`max_steps` should be a number above zero"),
    (CLEAN.replace("40", "true"), "`max_steps` should be a number"),
    (CLEAN.replace("30", '"30s"'), "`timeout` should be a valid number"),
    (CLEAN.replace("30", "inf") + SECOND, "in check 1: `timeout` should be a number from 0 to"),
    (f"{CLEAN}{SECOND}timeout = -1\n", "in check 2: `timeout` should be a number above zero"),
    (f'{CLEAN}{SECOND}name = "café"\n', "the name `café` is taken"),
    (f'{CLEAN}\n[[checks]]\nname = "lint"\n', "in check 2: `run` is missing. Add it"),
    (CLEAN.replace('"pytest -q"', '"\\t"'), "`run` should be more than an empty text"),
    (CLEAN.replace('"pytest -q"', '["pytest",\n 3]'), "list of its arguments"),
    (CLEAN.replace("-q", "\\u0000"), "`run` should be text with no NUL"),
    (f'{CLEAN}cwd = "../up"\n', "`cwd` should be a folder inside the root"),
    (f'{CLEAN}env = ["TOKEN=SECRET"]\n', "`env` should be a valid dictionary"),
    (f'{CLEAN}env = {{ "TOKEN=SECRET" = "" }}\n', "hold no `=`"),
    ('\nchecks = [\n  { run = "a", network = 7 },\n]\n', "check 1: `network` should be a valid b"),
    (CLEAN.replace('"golden/"', "'golden\\'"), "`test_files` should be globs in gitignore"),
    ('effort = "most"', "`effort` should be 'low', 'medium'"),
    (f"\nversion = 2\n{CLEAN}", "`version` is 2, and this Assay reads 1. Upgrade Assay"),
    (CLEAN.replace('"pytest -q"', "“SECRET”"), "`run` is not valid TOML. Invalid value (at line 6"),
    (CLEAN.replace('"pytest -q"', "pytest -q"), "text in straight quotes"),
    (CLEAN.replace("pytest", "C:\\Python\\pytest"), "single quotes"),
    (CLEAN.replace("timeout =", "timeout:"), "`timeout` is not valid TOML. Expected '='"),
    (CLEAN.replace("timeout =", "timeout\u00a0="), "plain spaces"),
    (f"{CLEAN}network = True\n", "`network` is not valid TOML"),
    (f"{CLEAN}timeout = 3", "`timeout` is not valid TOML. Cannot overwrite a value (at line 8"),
    ("x = " + "[" * 5000, "not valid TOML"),
]


@pytest.mark.parametrize("form", SAVED)
def test_a_file_means_the_same_however_it_was_saved(root, form):
    write(root, {"assay.toml": SAVED[form]})
    assert load_settings(root).settings == MEANT

    (root / "assay.toml").unlink()
    write(user_file().parent, {user_file().name: SAVED[form]})
    assert load_settings(root).settings == MEANT


@pytest.mark.parametrize(("text", "words"), BROKEN, ids=[each[1] for each in BROKEN])
def test_a_broken_file_is_named_with_its_key_and_the_remedy(root, text, words):
    write(root, {"assay.toml": text})

    with pytest.raises(SetupError) as refusal:
        load_settings(root)

    message = str(refusal.value)
    assert message.startswith(str(root / "assay.toml"))
    assert words in message and "SECRET" not in message


def test_pyproject_and_task_files_are_read_the_same_way(root):
    ours = "[tool.other]\ntimeout = 1\n[tool.assay]\n" + CLEAN.replace("[[", "[[tool.assay.")
    write(root, {"pyproject.toml": ours.replace("\n", "\r\n").encode("utf-8-sig")})
    assert load_settings(root).settings == MEANT

    write(root, {"pyproject.toml": ours.replace("30", "0")})
    with pytest.raises(SetupError, match=r"pyproject.toml, in check 1: `timeout`"):
        load_settings(root)

    write(root, {"assay.toml": CLEAN})
    assert "[tool.assay] is ignored" in load_settings(root).warnings[0]

    write(root, {"task.toml": 'objective = "é"\r\n[limits]\r\nmax_steps = 0\r\n'.encode("utf-16")})
    with pytest.raises(SetupError, match=r"task.toml, in `limits`: `max_steps`"):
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
    assert "assay.toml: `approval` is ignored" in loaded.warnings[0]


def test_the_command_line_refuses_broken_settings_with_one_message(root, endpoint, assay):
    write(root, {"assay.toml": BROKEN[0][0]})

    done = assay("run", "Fix it")

    assert (done.returncode, done.stdout, endpoint.requests) == (2, "", [])
    assert done.stderr == f"assay: {root / 'assay.toml'}{BROKEN[0][1]}\n"


async def test_a_change_takes_effect_without_a_restart(root, endpoint, launch):
    async def next_task():
        await editor.do("start", task="Look", ask=True)
        await editor.status()
        return await editor.ended()

    write(root, {"assay.toml": "max_step = 11\n"})
    endpoint.script(finish(), finish(), finish())
    editor = await launch()
    assert "assay.toml: unknown key `max_step`" in (await next_task())["reason"]

    write(root, {"assay.toml": "max_steps = 11\n"})
    assert (await next_task())["left"]["steps"] == 10

    write(user_file().parent, {"config.toml": "max_attempts = 9\n"})
    assert (await next_task())["left"]["attempts"] == 9

    settings = types.DidChangeConfigurationParams({"assay": {"max_steps": 21}})
    editor.workspace_did_change_configuration(settings)
    assert (await next_task())["left"]["steps"] == 20


def test_the_manual_has_every_setting():
    rows = (Path(__file__).parents[3] / "docs" / "settings.md").read_text("utf-8").split("\n")

    for setting in dataclasses.fields(Settings):
        (row,) = (row for row in rows if row.startswith(f"| `{setting.name}` |"))
        assert ("| user |" in row) == (setting.name in USER_ONLY), row
