"""A whole task with each of pytest-lsp's profiles of real clients, under its checks."""

import pytest
from lsprotocol import types
from pytest_lsp import LspSpecificationWarning

from tests.support.calc import FIXED, RIGHT, edit, finish, fix, plan, read
from tests.support.endpoint import call
from tests.support.projects import write

PROFILES = {
    "visual-studio-code@1.65": "vscode",
    "emacs@29.1": "eglot",
    **{f"neovim@0.{minor}.": "neovim" for minor in (6, 7, 8, 9, 10, 11)},
}
"""Each profile, with the editor whose behaviour the fake one imitates."""


@pytest.mark.parametrize("profile", PROFILES)
async def test_a_task_uses_only_what_the_client_supports(calc, endpoint, launch, recwarn, profile):
    write(calc, {"old.txt": "old\n"})
    files = [call("write_file", path="new.txt", content="é\n"), call("delete_file", path="old.txt")]
    endpoint.script([read(), read("old.txt"), plan(), edit(), *files, finish()])
    editor = await launch(PROFILES[profile], profile=profile)
    editor.open("calc.py")
    document = types.TextDocumentIdentifier(editor.uri("calc.py"))

    await editor.pick("calc.py", "make the checks pass")
    assert (await editor.ended())["outcome"] == "passed"
    hover = await editor.text_document_hover_async(
        types.HoverParams(document, types.Position(1, 4))
    )
    assert RIGHT in hover.contents.value
    await editor.accept()
    for name in list(editor.buffers):
        editor.save(name)

    assert (calc / "calc.py").read_text() == FIXED
    assert ((calc / "new.txt").read_text("utf-8"), (calc / "old.txt").exists()) == ("é\n", False)
    assert [str(w.message) for w in recwarn if w.category is LspSpecificationWarning] == []


async def test_the_checks_notice_what_a_client_does_not_support(calc, endpoint, launch):
    endpoint.script(fix())
    editor = await launch()
    editor.capabilities = types.ClientCapabilities(window=types.WindowClientCapabilities())

    with pytest.warns(LspSpecificationWarning) as caught:
        await editor.pick("calc.py", "make the checks pass")
        await editor.ended()
        await editor.quit()

    complaints = " ".join(str(each.message) for each in caught)
    assert "workDoneProgress" in complaints
    assert "code actions" in complaints
