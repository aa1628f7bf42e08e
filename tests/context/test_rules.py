from assay.context.rules import MAX_RULES_CHARS, read_rules


def test_agents_md_comes_before_claude_md():
    assert read_rules({"AGENTS.md": "a", "CLAUDE.md": "c"}.get) == ("AGENTS.md", "a")
    assert read_rules({"AGENTS.md": "\n", "CLAUDE.md": "c"}.get) == ("CLAUDE.md", "c")
    assert read_rules({}.get) is None


def test_long_rules_are_cut_and_say_so():
    _, text = read_rules({"AGENTS.md": "rule\n" * MAX_RULES_CHARS}.get)
    assert len(text) < MAX_RULES_CHARS + 100
    assert "is cut here" in text
