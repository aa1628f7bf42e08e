"""Checks that the server uses only what a client advertises, added to those of pytest-lsp.

`window/showDocument` is left out on purpose: Helix handles it without advertising it, so the
server asks every client, and falls back to a message.
"""

from lsprotocol import types
from pygls.capabilities import get_capability
from pytest_lsp.checks import check_params_of, check_result_for


@check_params_of(method=types.WORKSPACE_APPLY_EDIT)
def _edit(capabilities, params):
    def supports(name):
        return get_capability(capabilities, f"workspace.workspace_edit.{name}")

    for change in params.edit.document_changes or ():
        if not isinstance(change, types.TextDocumentEdit):
            assert change.kind in (supports("resource_operations") or ()), f"Cannot {change.kind}"
    if params.edit.change_annotations:
        assert supports("change_annotation_support") is not None, "Cannot confirm an edit"


@check_params_of(method=types.WORKSPACE_CODE_LENS_REFRESH)
def _lens_refresh(capabilities, _):
    assert get_capability(capabilities, "workspace.code_lens.refresh_support"), "Cannot refresh"


@check_params_of(method=types.CLIENT_REGISTER_CAPABILITY)
def _registration(capabilities, params):
    assert {each.method for each in params.registrations} == {"workspace/didChangeWatchedFiles"}
    name = "workspace.did_change_watched_files.dynamic_registration"
    assert get_capability(capabilities, name), "Cannot watch files"


@check_result_for(method=types.TEXT_DOCUMENT_HOVER)
def _hover(capabilities, result):
    formats = get_capability(capabilities, "text_document.hover.content_format")
    assert not (result and formats) or result.contents.kind in formats, "Cannot show this hover"


@check_result_for(method=types.TEXT_DOCUMENT_CODE_ACTION)
def _code_actions(capabilities, result):
    name = "text_document.code_action.code_action_literal_support"
    assert not result or get_capability(capabilities, name), "Takes only commands as code actions"
