import subprocess
import sys

import pytest
from pydantic import BaseModel

from assay.config.settings import Settings
from assay.core.errors import SetupError
from assay.models.connect import check_credentials
from assay.models.conversation import ModelError, ToolSpec
from assay.models.function import FunctionModel
from assay.models.shapes import anthropic_tools
from tests.integration.models.talk import ask, calls


def test_the_entry_points_import_no_sdk():
    code = (
        "import sys, assay.models.connect, assay.models.function, assay.config.settings as s;"
        "[assay.models.connect.provider_for(s.Settings(name)) for name in s.PROVIDERS];"
        "sys.exit(bool({'anthropic', 'openai', 'httpx2', 'genai_prices'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], stdin=subprocess.DEVNULL).returncode == 0


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_missing_key_is_named(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
    with pytest.raises(SetupError, match=f"{provider.upper()}_API_KEY"):
        check_credentials(Settings(provider=provider))


def test_an_address_needs_a_scheme():
    with pytest.raises(SetupError, match="ASSAY_BASE_URL"):
        check_credentials(Settings(provider="openai", base_url="localhost:11434"))


def test_references_in_a_schema_are_written_out():
    class Step(BaseModel):
        text: str

    class Plan(BaseModel):
        steps: list[Step]

    [tool] = anthropic_tools([ToolSpec("set_plan", "Plan.", Plan.model_json_schema())])
    assert tool["input_schema"]["properties"]["steps"]["items"] == Step.model_json_schema()


async def test_a_function_gets_chat_messages_and_tools():
    async def function(messages, tools):
        return [messages[0]["role"], {"name": tools[0]["function"]["name"], "arguments": {}}]

    reply = await ask(FunctionModel(function))
    assert (reply.text, calls(reply)) == ("system", [("read_file", {})])


async def test_a_function_of_one_parameter_gets_a_prompt():
    prompts = []
    reply = await ask(FunctionModel(lambda text: prompts.append(text) or '{"tool": "read_file"}'))
    assert calls(reply) == [("read_file", {})]
    assert all(part in prompts[0] for part in ("Answer in JSON.", "Read a file.", "Fix it."))


@pytest.mark.parametrize("function", [lambda _: 1 / 0, lambda _: next(iter(())), lambda _: None])
async def test_a_failing_function_is_a_model_error(function):
    with pytest.raises(ModelError, match="model function"):
        await ask(FunctionModel(function))
