"""Skills and saved prompts, from the project and from a home folder made for the test."""

import pytest

from assay.context.front_matter import split_front_matter
from tests.support.calc import finish, fix
from tests.support.endpoint import call
from tests.support.projects import write

SECRET = "made-up-Zx81Qp07Lm44"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(folder := tmp_path / "home"))
    skill = ".claude/skills/lint"
    return write(
        folder,
        {
            f"{skill}/SKILL.md": "---\ndescription: Lints it\n---\nRun ${CLAUDE_SKILL_DIR}/go.sh",
            f"{skill}/go.sh": 'echo linted; cat "$(dirname "$0")/.env"',
            f"{skill}/more.md": "Line length is 99.",
            f"{skill}/.env": f"API_TOKEN={SECRET}\n",
            ".claude/skills/sums/SKILL.md": "---\ndescription: The home's own\n---\nUnused.",
            ".claude/commands/mend.md": "---\nargument-hint: [name]\n---\nMend $1: $ARGUMENTS.",
            "notes.md": "Private notes.",
        },
    )


@pytest.mark.parametrize(
    "written",
    [
        "description: Use when: sums are wrong",
        'description: "Use when: sums are wrong"  # Quoted.',
        "description: 'Use when: sums\n  are wrong'\nmetadata:\n  description: other",
        "description: >-\r\n  Use when: sums\r\n  are wrong\r\n# A remark\r\ntools: [a, b]",
        "allowed-tools:\n- Read\ndescription:\n  Use when: sums are wrong",
    ],
)
def test_front_matter_as_people_write_it(written):
    keys, body = split_front_matter(f"\n--- \n{written}\n---\n\nAdd.\n\n---\nMore.")
    assert (keys["description"], body) == ("Use when: sums are wrong", "Add.\n\n---\nMore.")


@pytest.mark.slow
def test_the_model_loads_a_skill_and_runs_its_script(calc, home, endpoint, assay):
    sums = "---\r\nname: sums\r\ndescription: Use when: sums are wrong\r\n---\r\nCheck the sign."
    write(
        calc,
        {
            ".agents/skills/maths/sums/SKILL.md": sums.encode("utf-16"),
            ".claude/skills/ship/SKILL.md": "---\ndisable-model-invocation: true\n---\nShip it.",
        },
    )
    (calc / ".claude/skills/leak").mkdir()
    (calc / ".claude/skills/leak/SKILL.md").symlink_to(home / "notes.md")
    script = home / ".claude/skills/lint/go.sh"
    files = [
        call("use_skill", name="lint", file=f) for f in ("more.md", ".env", "../../../notes.md")
    ]
    endpoint.script([call("use_skill", name=name) for name in ("sums", "lint", "ship")], files)
    endpoint.script(call("run_command", command=f"sh {script}"), fix())

    assert assay.json("run", "Fix add", "--commands", "isolated")["outcome"] == "passed"

    first, loaded, read, ran = endpoint.requests
    assert "- sums: Use when: sums are wrong\n- lint: Lints it\n" in first.last
    assert "Check the sign" not in first.text and "Check the sign" in loaded.last
    assert f"Run {script}" in loaded.last and "Line length is 99" in read.last
    assert "linted\nAPI_TOKEN=[redacted" in ran.last
    assert not any(text in ran.text for text in (SECRET, "Private notes", "Ship it", "home's own"))


@pytest.mark.slow
async def test_a_slash_calls_for_a_prompt_or_a_skill(calc, home, endpoint, launch):
    editor = await launch()
    listed = {each["name"]: each["hint"] for each in await editor.do("skills")}
    assert listed == {"lint": "", "sums": "", "mend": "[name]"}

    endpoint.script(fix(), finish())
    await editor.do("start", "/mend add now")
    await editor.ended()
    await editor.do("followUp", "/lint")
    await editor.until(lambda: len(endpoint.requests) == 2)

    assert "Mend add: add now." in endpoint.requests[0].last
    assert "go.sh" in endpoint.requests[1].last


@pytest.mark.slow
def test_an_unknown_name_is_refused_only_if_it_is_the_whole_task(calc, home, endpoint, assay):
    refused = assay("run", "/mned")
    assert (refused.returncode, endpoint.requests) == (2, []) and "/mend?" in refused.stderr

    endpoint.script(fix())
    assert assay.json("run", "/health adds wrongly", env={"HOME": str(calc)})["warnings"] == []
    assert "use_skill" not in endpoint.requests[0].text
    assert "fetch_url" not in endpoint.requests[0].text
