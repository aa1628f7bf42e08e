"""The manual is true: its examples run, its links lead somewhere, and it leaves nothing out.

The examples for Python and for the editors run in `tests/doors/api` and `tests/editors`, and the
walk-through in `test_walkthrough.py`.
"""

import dataclasses
import json
import os
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer.main

from assay.cli.app import app
from assay.config.load import load_settings, user_file
from assay.config.settings import Check, Settings
from assay.engine.running.request import read_task_file
from assay.lsp.server import COMMANDS
from tests.support.calc import finish, fix
from tests.support.projects import write

CHECKOUT = Path(__file__).parents[2]
PAGES = {
    page.relative_to(CHECKOUT).as_posix(): page.read_text("utf-8")
    for page in [
        CHECKOUT / "README.md",
        CHECKOUT / "CHANGELOG.md",
        *sorted((CHECKOUT / "docs").glob("*.md")),
    ]
}
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def blocks(language, *pages):
    return [
        text
        for page in pages or PAGES
        for kind, text in _FENCE.findall(PAGES[page])
        if kind == language
    ]


def commands(program):
    lines = "".join(blocks("sh")).replace("\\\n", " ").splitlines()
    words = [shlex.split(line, comments=True) for line in lines]
    return sorted({tuple(each[1:]) for each in words if each[:1] == [program]})


def shape(value):
    """The keys of some JSON, at every depth."""
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items() if key != "verdict"}
    return shape(value[0]) if isinstance(value, list) and value else None


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", _FENCE.sub("", PAGES[page])
    ):
        target = ((CHECKOUT / page).parent / path).resolve() if path else CHECKOUT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_architecture_page_names_real_files():
    paths = re.findall(r"`(\w+(?:/\w+)+(?:\.py)?)`", PAGES["docs/architecture.md"])
    places = (CHECKOUT, CHECKOUT / "server" / "assay")
    assert paths
    assert [path for path in paths if not any((each / path).exists() for each in places)] == []


@pytest.mark.parametrize("text", blocks("toml"), ids=lambda text: text.split()[0])
def test_toml_examples_are_understood(root, text):
    table = tomllib.loads(text)
    if "objective" in table:
        assert read_task_file(write(root, {"task.toml": text}) / "task.toml").requirements.cases
        return
    file = root / "pyproject.toml" if "tool" in table else user_file()
    write(file.parent, {file.name: text})
    assert load_settings(root).settings != Settings()


@pytest.mark.parametrize(
    "arguments", commands("assay"), ids=lambda arguments: " ".join(arguments)[:40]
)
def test_command_line_examples_run(calc, endpoint, assay, arguments):
    endpoint.script(fix(), finish())

    done = assay(*arguments)

    # The scripted model only knows how to fix `add`, so an example with cases of its own fails.
    assert done.returncode == ("--case" in arguments), done.stderr


def test_make_examples_name_real_targets():
    targets = re.search(r"^\.PHONY: (.+)", (CHECKOUT / "Makefile").read_text(), re.M)[1].split()
    assert {arguments[0] for arguments in commands("make")} == set(targets) - {"test-model"}


def test_the_json_example_has_the_real_keys(calc, endpoint, assay):
    endpoint.script(fix())
    (example,) = blocks("json", "docs/cli.md")
    assert shape(json.loads(example)) == shape(json.loads(assay("run", "Fix", "--json").stdout))


async def test_the_state_example_has_the_real_keys(calc, endpoint, launch):
    endpoint.script(fix())
    editor = await launch(options={"evidence_seconds": 0})
    await editor.do("check")
    await editor.do("start", "Fix add")
    await editor.ended()
    (example,) = blocks("json", "docs/lsp.md")
    assert shape(json.loads(example)) == shape(editor.state)


def test_every_command_flag_and_setting_is_in_the_manual():
    manual = os.linesep.join(PAGES.values())
    wanted = [f"`assay.{name}`" for name in COMMANDS]
    wanted += [
        f"`{field.name}`" for kind in (Settings, Check) for field in dataclasses.fields(kind)
    ]
    for name, command in typer.main.get_command(app).commands.items():
        wanted.append(f"assay {name}")
        wanted += [p.opts[0] for p in command.params if p.opts[0].startswith("--")]
    assert [each for each in wanted if each not in manual] == []
