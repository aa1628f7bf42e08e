"""Images that the user sends with a task or a follow-up."""

import base64
import json
import struct

import pytest

import assay as api
from tests.support.calc import finish, fix, read
from tests.support.endpoint import status, too_long
from tests.support.projects import write

pytestmark = pytest.mark.slow


def png(height=1, rest=b""):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1, height) + rest


def encoded(data):
    return base64.b64encode(data).decode()


def times_sent(data, request):
    return json.dumps(request.body).count(encoded(data) + '"')


@pytest.mark.parametrize("provider", ["anthropic", "openai", "responses"])
def test_images_survive_a_resume_and_a_new_conversation(calc, endpoint, assay, tmp_path, provider):
    # Its base64 has the shape of an AWS key, which the journal must not redact.
    given = png(rest=base64.b64decode("+++/AKIA" + "Q7ZP" * 4 + "/+++"))
    named, env = png(2), endpoint.env(provider)
    write(tmp_path, {"shot.png": given})
    write(calc, {"docs/my mock.png": named})
    endpoint.script(read(), too_long(), fix())

    task = "Fix add, as in @docs/my mock.png."
    assay("run", task, "--image", str(tmp_path / "shot.png"), "--max-steps", "1", env=env)
    (tmp_path / "shot.png").unlink()

    assert assay.json("resume", env=env)["outcome"] == "passed"
    assert [(times_sent(given, r), times_sent(named, r)) for r in endpoint.requests] == [(1, 1)] * 3


@pytest.mark.parametrize(
    ("data", "words"),
    [(png(9000), "9000 pixels"), (png(rest=bytes(4_000_000)), "too large"), (b"BM", "not a PNG")],
    ids=["tall", "heavy", "bitmap"],
)
def test_an_image_that_cannot_be_sent_is_refused_at_once(calc, data, words):
    with pytest.raises(api.SetupError, match=words):
        api.run("Fix add", root=calc, images=data)


def test_a_model_that_takes_no_images_is_not_paid(calc, endpoint, assay):
    write(calc, {"shot.png": png()})
    blind = {"id": "scripted", "architecture": {"input_modalities": ["text"]}}
    endpoint.pages["/v1/models"] = {"data": [blind]}

    refused = assay("run", "Fix add, see @shot.png")
    assert (refused.returncode, endpoint.requests) == (2, [])
    assert "scripted takes no images" in refused.stderr

    endpoint.script(status(400, message="unknown variant `image_url`"), fix())
    assert "may take no images" in assay("resume", "--model", "other").stderr
    result = assay.json("resume")
    assert result["outcome"] == "passed" and "without its images" in result["warnings"][0]
    assert [times_sent(png(), request) for request in endpoint.requests] == [1, 0]


async def test_pasted_and_dropped_images(calc, endpoint, launch, tmp_path):
    write(tmp_path, {"dropped.png": png(2)})
    endpoint.script(fix(), finish())
    editor = await launch()

    await editor.do("start", task="Fix add", images=[{"data": encoded(png())}])
    await editor.ended()
    await editor.do(
        "followUp", text="And this?", images=[{"uri": (tmp_path / "dropped.png").as_uri()}]
    )
    await editor.until(lambda: len(endpoint.requests) == 2)

    first, second = endpoint.requests
    assert (times_sent(png(), first), times_sent(png(), second)) == (1, 1)
    assert "And this?\n[Image: dropped.png]" in second.last and encoded(png(2)) in second.last


def test_images_as_people_name_them(calc, endpoint, assay, tmp_path):
    write(calc, {"icon@2x.png": png(2), "my mock (1).png": png(3)})
    write(tmp_path, {"Screenshot at 9.41.png": png(4)})
    endpoint.script(fix())

    task = r"Fix @calc.py, see @icon@2x.png and @my\ mock\ \(1\).png"
    task += f" and @{tmp_path}/Screenshot at 9.41.png"
    [warning] = assay.json("run", task)["warnings"]

    assert [times_sent(png(n), endpoint.requests[0]) for n in (2, 3, 4)] == [1, 1, 0]
    assert "9.41.png was not sent" in warning and "--image" in warning
