"""Commands see the draft and only the draft, and the user's files stay as they are."""

import os

import pytest

from assay.workspace.snapshot import Content
from tests.integration.sandbox.bench import directly
from tests.support import programs, projects

LIST = "find . -type f | LC_ALL=C sort"


async def test_edited_created_deleted_and_moved_files(bench):
    projects.write(bench.root, {"a": "old", "gone": "x", "from/m": "moved", "same": "same"})
    draft = {"a": "new", "deep/er/b": "made", "gone": None, "from/m": None, "to/m": "moved"}
    assert await bench.says("grep -r . . | LC_ALL=C sort; ls", draft) == (
        "./a:new\n./deep/er/b:made\n./same:same\n./to/m:moved\na\ndeep\nsame\nto"
    )
    assert await bench.says(LIST) == "./a\n./from/m\n./gone\n./same"


async def test_a_file_and_a_folder_swap_places(bench):
    projects.write(bench.root, {"file": "x", "folder/inner": "x"})
    draft = {"file": None, "file/inner": "1", "folder/inner": None, "folder": "2"}
    assert await bench.says("cat file/inner folder", draft) == "12"
    assert await bench.says(LIST) == "./file\n./folder/inner"


async def test_modes_are_kept(bench):
    projects.write(bench.root, {"old.sh": "#!/bin/sh\necho old", "plain": ""})
    (bench.root / "old.sh").chmod(0o755)
    draft = {"new.sh": Content(b"#!/bin/sh\n./old.sh; test -x plain || echo plain", 0o755)}
    assert await bench.says(("./new.sh",), draft) == "old\nplain"


async def test_what_a_command_does_reaches_neither_the_user_nor_the_next_run(bench):
    projects.write(bench.root, {".gitignore": "out/", "a": "a", "b/c": "c", "out/d": "d", "e": "e"})
    vandal = (
        "printf A > a; rm -r b; ln -s out b; echo more >> out/d; mkdir -p new/ro; touch new/ro/x "
        "out/y ../beside; chmod 500 new/ro; chmod 000 out; rm e; mkdir e"
    )
    await bench.says(vandal)
    assert await bench.says(f"test ! -e ../beside && cat a b/c out/d e && echo && {LIST}") == (
        "acde\n./.gitignore\n./a\n./b/c\n./e\n./out/d"
    )


async def test_a_change_that_keeps_size_and_time_is_undone_too(bench):
    projects.write(bench.root, {"a": "old"})
    await bench.says("cp -p a t; printf new > a; touch -r t a")
    assert await bench.says("cat a") == "old"


async def test_the_users_changes_between_runs_are_seen(bench):
    projects.write(bench.root, {".gitignore": ".env", ".env": "1", "a": "1", "b": "1"})
    assert await bench.says("cat .env a b") == "111"
    projects.write(bench.root, {".env": "2", "a": "2", "c": "2"})
    (bench.root / "b").unlink()
    assert await bench.says("cat .env *") == "222"


async def test_ignored_files_that_tests_need_are_there(bench):
    binary = b"\0\1" * 100_000 + os.fsencode(bench.root)
    files = {".gitignore": ".env\n*.so\ngen/", ".env": "K=v\n", "gen/m.py": "", "x.so": binary}
    projects.commit_all(projects.write(bench.root, files))
    os.mkfifo(bench.root / "pipe")
    line = "cat .env gen/m.py; cksum x.so"
    assert await bench.says(line) == directly(bench.root, line)


async def test_links_lead_to_the_draft(bench, tmp_path):
    projects.write(bench.root, {"real/a": "old"})
    (tmp_path / "shared").write_text("shared")
    (tmp_path / "alias").symlink_to(bench.root)
    links = {
        "absolute": bench.root / "real",
        "relative": "real",
        "out-and-back": "../project/real",
        "aliased": tmp_path / "alias" / "real",
        "outside": "../shared",
        "dangling": "nowhere",
        "loop": "loop",
    }
    for name, target in links.items():
        (bench.root / name).symlink_to(target)
    line = "cat absolute/a relative/a out-and-back/a aliased/a outside; echo x > absolute/a"
    assert await bench.says(line, {"real/a": "new "}) == "new new new new shared"


async def test_the_workspace_named_by_absolute_path(bench, tmp_path):
    root = bench.root
    (tmp_path / "alias").symlink_to(root)
    projects.write(root, {"a": "old", "run.sh": f"cat {root}/a"})
    projects.write(tmp_path, {"project-2/a": "sibling"})
    line = f"cat {root}/a $FILE {tmp_path}/alias/a; sh run.sh; cat {root}-2/a; touch {root}/made"
    said = await bench.says(line, {"a": "new "}, env={"FILE": f"{root}/a"})
    assert said == "new new new new sibling"
    assert await bench.says(("cat", f"{root}/a"), {"a": "new"}) == "new"


async def test_output_names_the_workspace(bench):
    projects.write(bench.root, {"sub/a": ""})
    lines = []
    done = await bench.run("pwd -P; pwd -P | tr / :", cwd="sub", on_line=lines.append)
    assert lines == [f"{bench.root}/sub", f"{done.folder}/sub".replace("/", ":")]
    assert done.output.splitlines() == lines


@pytest.mark.parametrize("folder", ["d’écran à", "a:b,c\\d", "(main) [id]"])
async def test_odd_names(bench, folder):
    bench = bench.at(projects.write(bench.root / folder, {"-f [id].py": "old"}))
    said = await bench.says("cat ./-f*; pwd -P", {"-f [id].py": "new"})
    assert said == f"new{bench.root}"


async def test_a_root_that_is_a_symlink(bench, tmp_path):
    projects.write(bench.root, {"a": "old"})
    (tmp_path / "alias").symlink_to(bench.root)
    assert await bench.at(tmp_path / "alias").says("cat a", {"a": "new"}) == "new"


async def test_make_rebuilds_from_each_draft(bench):
    programs.need("make")
    files = {".gitignore": "built", "Makefile": "built: source\n\t@cp source built", "source": "0"}
    directly(projects.write(bench.root, files), "make")
    for text in ("1", "2", None, "1"):
        draft = {"source": text} if text else {}
        assert await bench.says("make >/dev/null 2>&1; cat built", draft) == (text or "0")
