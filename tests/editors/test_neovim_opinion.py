"""The Neovim plugin: a second opinion, lines that no test runs, and skills and images."""

from tests.editors import story
from tests.editors.neovim import with_plugin
from tests.editors.story import edit, finish, plan
from tests.support import projects


def test_a_second_opinion_on_a_task_is_read_and_sent_to_the_agent(neovim, model, root):
    story.project(root)
    model.script(plan("calc.py"), finish(story.NARROW), *story.OPINION)
    neovim.open(root, "calc.py", with_plugin())
    neovim.command("Assay start Make add return the sum")
    neovim.sees("/opinion ")
    neovim.go_to("/opinion ")
    neovim.press("Enter")

    neovim.sees("! The second opinion disagrees", "✗ test_sums.py::test_negative", "assert 3 == 1")
    neovim.go_to("::test_negative")
    neovim.press("Enter")
    neovim.sees("# Second opinion: disagrees")
    neovim.type("q")
    model.script(finish(edit("abs(a)", "a")))
    neovim.go_to("/opinion-send")
    neovim.press("Enter")
    neovim.sees("✓ The second opinion agrees")
    assert "test_negative" in model.requests[-1].last

    neovim.command("Assay opinion-keep")
    neovim.sees("test_sums.py +5", "You kept the tests of the second opinion.")
    assert not (root / "test_sums.py").exists()


def test_a_second_opinion_on_the_users_change_asks_what_that_is_for(neovim, model, root):
    story.project(root)
    projects.write(root, {"calc.py": story.BROKEN.replace("a - b", "abs(a) + b")})
    neovim.open(root, "calc.py", with_plugin())
    neovim.command("Assay opinion")
    neovim.sees("changes that :Assay verify has passed")
    neovim.command("Assay verify")
    neovim.sees(":Assay opinion gets a second opinion")

    model.script(*story.OPINION)
    neovim.command("Assay opinion")
    neovim.sees("What is your change meant to do?")
    neovim.enter("Sum any two numbers")
    neovim.sees("✗ test_sums.py::test_negative", "/opinion-dismiss")
    assert "Sum any two numbers" in model.requests[0].text
    neovim.command("Assay opinion-dismiss")
    neovim.stops_seeing("test_negative")


def test_lines_that_no_test_runs_are_marked_in_a_hunk_and_in_the_users_change(neovim, model, root):
    story.project(root)
    model.script(plan("calc.py"), finish(story.GUARD))
    neovim.open(root, "calc.py", with_plugin())
    neovim.command("Assay start Make add return the sum")
    screen = neovim.sees("print('none')  ▎not run", "return b  ▎not run", "No test runs lines 3-4.")
    assert screen.count("▎not run") == 2
    neovim.sees("• No test runs lines 3-4 of calc.py.")

    neovim.command("Assay accept-all")
    neovim.file_becomes(root / "calc.py", story.GUARDED.encode())
    neovim.command("Assay verify")
    screen = neovim.sees("print('none')  ! No test runs lines 3-4.")
    assert [line[1:].split()[0] for line in screen.splitlines() if line[:1] == "▎"] == [
        "print('none')",
        "return",
    ]
    assert neovim.lua("#vim.diagnostic.get(0)") == 0


def test_the_input_completes_skills_and_images(neovim, model, root):
    skill = "---\nname: mend\ndescription: Mends a sum\n---\nMend $ARGUMENTS with care.\n"
    story.project(root, {".agents/skills/mend/SKILL.md": skill, "shot.png": story.PICTURE})
    model.script(plan("calc.py"), finish(story.FIX))
    neovim.open(root, "calc.py", with_plugin())
    neovim.command("Assay chat")
    neovim.sees("What do you want done?")
    neovim.type("/me")
    neovim.sees("Mends a sum")
    neovim.press("Tab")
    neovim.sees("/mend")
    # All at once, as keys come over a slow connection.
    neovim.lua("vim.api.nvim_input(' the sum in @sho')")
    neovim.sees("@shot.png image")
    neovim.press("Tab")
    neovim.press("Enter")

    neovim.sees("/accept-all")
    first = model.requests[0]
    assert "Mend the sum in @shot.png with care." in first.text
    assert "image/png" in str(first.body)
