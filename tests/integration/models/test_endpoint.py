"""The fake endpoint must refuse, or the tests that rely on its silence prove nothing."""

import httpx2
import pytest

from tests.support.endpoint import KEY, Endpoint, say
from tests.support.endpoint.rules import sign

USER = {"role": "user", "content": "Go."}
SAID = {"role": "assistant", "content": "Yes."}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "n", "input": {}}]}
FORGED = {"role": "assistant", "content": [{"type": "thinking", "thinking": "", "signature": "x"}]}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"temperature": 0}, "temperature"),
        ({"tool_choice": {"type": "any"}}, "forced"),
        ({"system": "Other."}, "system prompt changed"),
        ({"messages": [USER, SAID]}, "last message"),
        ({"messages": [USER, USE, USER]}, "tool_result"),
        ({"messages": [USER, FORGED, USER]}, "signature"),
        ({"messages": [USER, {**SAID, "content": " "}, USER]}, "empty text"),
        ({"messages": [USER, {**SAID, "content": "No."}, USER]}, "messages.1 changed"),
        ({"tools": [{"strict": True, "input_schema": {"oneOf": []}}]}, "oneOf"),
        ({}, "script ran out"),
    ],
)
def test_it_refuses(change, complaint):
    body = {"model": "m", "max_tokens": 9, "messages": [USER, SAID, USER]}
    with Endpoint() as endpoint, httpx2.Client(headers={"x-api-key": KEY}, trust_env=False) as http:
        endpoint.script(say("Fine."))
        url = f"{endpoint.url}/v1/messages"
        codes = [http.post(url, json=sent).status_code for sent in (body, body | change)]
    assert codes == [200, 400]
    assert complaint in endpoint.refusals[0]


THOUGHT = {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": sign("r")}
CALL = {"type": "function_call", "id": "f", "call_id": "c", "name": "n", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c", "output": "x"}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"max_tokens": 9}, "Unknown parameter"),
        ({"store": True}, "stored"),
        ({"tools": [{"type": "function", "function": {"name": "n"}}]}, "top level"),
        ({"input": [USER, CALL, OUTPUT]}, "required reasoning"),
        ({"input": [USER, THOUGHT, USER]}, "following item"),
        ({"input": [USER, THOUGHT | {"encrypted_content": None}, CALL, OUTPUT]}, "encrypted"),
        ({"input": [USER, THOUGHT, CALL, USER]}, "no tool output"),
        ({"input": [USER, OUTPUT]}, "no tool call"),
    ],
)
def test_its_responses_api_refuses(change, complaint):
    body = {"model": "m", "store": False, "input": [USER, THOUGHT, CALL, OUTPUT]}
    with Endpoint(key=None) as endpoint, httpx2.Client(trust_env=False) as http:
        endpoint.thoughts["f"] = "r"
        endpoint.script(say("Fine."))
        url = f"{endpoint.url}/v1/responses"
        codes = [http.post(url, json=sent).status_code for sent in (body | change, body)]
    assert codes == [400, 200]
    assert complaint in endpoint.refusals[0]
