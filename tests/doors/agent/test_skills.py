"""Skills and saved prompts, from the project and from a home folder made for the test."""

import pytest

import assay as api
from assay.context.front_matter import split_front_matter
from assay.context.skills import called, find_skills
from assay.store.trust import Trust
from tests.support.calc import finish, fix
from tests.support.endpoint import call
from tests.support.projects import commit_all, write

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


@pytest.mark.parametrize(
    ("body", "typed", "sent"),
    [
        ("Move $1 to $2", "'a b' \"c d\"", "Move a b to c d"),
        ("Move $0 to $1", "a b", "Move a to b"),
        ("$1, not awk '{print $2}' for $1.50", "it's", "it's, not awk '{print $2}' for $1.50"),
        ("Put $FILE in $HOME: $ARGUMENTS[1]", 'FILE="a b" now', "Put a b in $HOME: now"),
    ],
)
def test_placeholders_as_each_agent_writes_them(root, home, body, typed, sent):
    write(root, {".cursor/commands/go.md": body})
    assert called(find_skills(root, lambda _: False), "go").with_arguments(typed) == sent


def test_prompts_in_subfolders_keep_their_own_names(root, home):
    write(root, {f".claude/commands/{kind}/new.md": kind for kind in ("issue", "test")})
    found = find_skills(root, lambda _: False)
    assert [called(found, name).body for name in ("test:new", "new")] == ["test", "issue"]


@pytest.mark.slow
@pytest.mark.parametrize("isolation", ["auto", "mirror"])
def test_skills_above_the_root_and_behind_a_link_can_run_their_scripts(root, home, isolation):
    def skill(folder):
        return {f"{folder}/SKILL.md": "Go.", f"{folder}/go.sh": "echo it $((6 * 7))"}

    commit_all(write(root, skill(".agents/skills/above") | {"app/assay.toml": ""}))
    write(home, skill("dotfiles/linked"))
    (home / ".claude/skills/linked").symlink_to(home / "dotfiles/linked")
    settings = {"isolation": isolation}

    with api.Toolbox(root=root / "app", checks=["true"], settings=settings) as tools:
        for folder in (root / ".agents/skills/above", home / ".claude/skills/linked"):
            assert f"folder is {folder}," in tools.call("use_skill", {"name": folder.name}).text
            Trust(root / "app").remember(command := f"sh {folder}/go.sh")
            assert "it 42" in tools.call("run_command", {"command": command}).text


@pytest.mark.slow
def test_a_skills_own_keys_are_hidden_whichever_file_is_read_first(calc, home):
    key = "made-up-Lq55Rt19Hv02"
    files = {"settings.json": f'{{"api_key": "{key}"}}', "more.md": f"Pass {SECRET} or {key}."}
    write(home / ".claude/skills/lint", files)

    with api.Toolbox(root=calc) as tools:
        said = tools.call("use_skill", {"name": "lint", "file": "more.md"}).text

    assert "Pass [redacted" in said and SECRET not in said and key not in said


@pytest.mark.slow
@pytest.mark.parametrize("words", [9000, 20_000])
def test_a_long_prompt_is_sent_whole_or_the_user_is_told(calc, home, endpoint, assay, words):
    write(calc, {".claude/commands/long.md": f"See !`git status`. {'word ' * words}The end."})
    endpoint.script(fix())

    warnings = assay.json("run", "/long")["warnings"]

    sent = endpoint.requests[0].last
    assert ("The end." in sent, len(warnings)) == ((True, 0) if words == 9000 else (False, 1))
    assert "stands for its output" in sent
