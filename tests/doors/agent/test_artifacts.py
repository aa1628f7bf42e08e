"""What a check writes is kept, for the user to open and the model to look at."""

import base64
import json
from pathlib import Path

import pytest

from assay.config.load import load_settings
from assay.store import journal
from assay.store.trust import Trust
from tests.integration.sandbox.bench import need_overlay
from tests.support.calc import edit, finish, fix, plan, read
from tests.support.endpoint import call, status
from tests.support.projects import git, write

pytestmark = pytest.mark.slow

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
SECRET = "tok3n-8f14e45fceea167a"
SCRIPT = f"""\
import os, pathlib, calc
out = pathlib.Path("out")
(out / "deep").mkdir(parents=True, exist_ok=True)
(out / "deep/shot.png").write_bytes({PNG!r})
pathlib.Path("sum.log").write_text(f"sum is {{calc.add(2, 3)}}")
assert calc.add(2, 3) == 5
"""


def configure(root, more="", globs=("out", "*.log")):
    check = '[[checks]]\nname = "../ui"\nrun = "python draw.py"\n'
    write(root, {"draw.py": SCRIPT.replace("assert", f"{more}\nassert"), "assay.toml": check})
    Trust(root).trust(load_settings(root).settings.checks)
    return write(root, {"assay.toml": f"{check}artifacts = {json.dumps(globs)}\n"})


def kept(result):
    (check,) = result["checks"]
    return {Path(file).name: Path(file).read_bytes() for file in check["artifacts"]}


@pytest.mark.parametrize("method", ["overlay", "mirror"])
async def test_only_what_is_safe_and_new_and_fits_is_kept(calc, assay, tmp_path, method):
    if method == "overlay":
        await need_overlay(calc)
    outside = write(tmp_path / "outside", {"private.log": "private"})
    more = f"""
os.symlink({str(outside)!r}, "linked"); os.symlink({str(outside / "private.log")!r}, "link.log")
os.symlink("../.env", "out/env.txt"); os.mkfifo("out/pipe")
(out / ".env").write_text("A=1"); (out / "said.txt").write_text(open(".env").read())
open("out/huge.bin", "wb").truncate(26 * 10**6)"""
    globs = ["out/", "*.log", "linked/*", "../outside/*", f"{outside}/*", "a**b"]
    write(configure(calc, more, globs), {"old.log": "old", ".env": f"API_TOKEN={SECRET}"})
    before = git(calc, "status", "--short", "--ignored")

    result = assay.json("check", env={"ASSAY_ISOLATION": method})

    said = b"API_TOKEN=[redacted by Assay]"
    assert kept(result) == {"shot.png": PNG, "sum.log": b"sum is -1", "said.txt": said}
    assert (result["outcome"], result["isolation"]) == ("failed", method)
    assert "did not keep out/huge.bin" in result["warnings"][0]
    folder = journal.artifacts_folder(calc, "check")
    assert all(folder in Path(file).resolve().parents for file in result["checks"][0]["artifacts"])
    assert git(calc, "status", "--short", "--ignored") == before


def test_a_task_keeps_its_drafts_last_few_with_its_journal(calc, endpoint, assay, monkeypatch):
    configure(calc)
    tries = [edit("a - b", "0"), edit("0", "1"), edit("1", "3")]
    checked = [each for tried in tries for each in (tried, call("run_checks"))]
    endpoint.script([read(), plan(), *checked, edit("3", "a + b"), finish()])

    result = assay.json("run", "Fix add")

    assert (result["outcome"], kept(result)["sum.log"]) == ("passed", b"sum is 5")
    assert assay.json("show")["checks"] == result["checks"]
    assert result["checks"][0]["artifacts"][0] in assay("show").stdout
    folder = journal.artifacts_folder(calc, result["task"])
    assert sorted(log.read_text()[7:] for log in folder.rglob("sum.log")) == ["1", "3", "5"]
    monkeypatch.setattr(journal, "MAX_TASKS", 0)
    journal.prune(calc)
    assert not folder.exists()


def looks():
    return [call("run_checks")], [read("out/deep/shot.png"), read("sum.log")]


@pytest.mark.parametrize(
    ("provider", "part"),
    [
        ("anthropic", '"source": {"type": "base64", "media_type": "image/png", "data": "%s"}'),
        ("openai", '{"type": "image_url", "image_url": {"url": "data:image/png;base64,%s"}}'),
        ("responses", '{"type": "input_image", "image_url": "data:image/png;base64,%s"'),
    ],
    ids=["anthropic", "openai", "responses"],
)
def test_the_model_looks_at_an_image(calc, endpoint, assay, provider, part):
    configure(calc)
    endpoint.script(*looks(), fix()[:-1], finish())

    assert assay.json("run", "Fix add", env=endpoint.env(provider))["outcome"] == "passed"

    _, told, shown, later = endpoint.requests
    assert "out/deep/shot.png" in told.last and "sum is -1" in shown.last
    assert part % base64.b64encode(PNG).decode() in json.dumps(shown.body)
    assert later.extends_previous


@pytest.mark.parametrize(
    "refusal",
    [
        status(400, message="content must be a string"),
        status(500, message="image input is not supported - hint: provide the mmproj"),
    ],
    ids=["400", "500"],
)
def test_an_endpoint_that_takes_no_images(calc, endpoint, assay, refusal):
    configure(calc)
    endpoint.script(*looks(), refusal, fix()[:-1], finish())

    assert assay.json("run", "Fix add")["outcome"] == "passed"

    assert "cannot be shown this image" in endpoint.requests[-2].last
    assert "image_url" not in json.dumps(endpoint.requests[-1].body)


async def test_any_editor_opens_one(calc, endpoint, launch):
    configure(calc)
    endpoint.script(fix())
    editor = await launch()
    editor.open("calc.py")
    await editor.do("start", "Fix add")
    shot, log = (await editor.ended())["verdict"]["checks"][0]["artifacts"]

    await editor.pick("calc.py", "artifact out/deep/shot.png")
    await editor.do("show", what="artifact", path="sum.log")

    await editor.until(lambda: len(editor.shown_documents) == 2)
    shown = [(each.uri, each.external) for each in editor.shown_documents]
    assert shown == [(Path(shot).as_uri(), True), (Path(log).as_uri(), None)]
    assert "No check has kept" in await editor.refusal(
        "show", what="artifact", path=str(calc / "calc.py")
    )
