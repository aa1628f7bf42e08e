"""npm, cargo, go and git, for real and offline."""

import pytest

from tests.integration.sandbox.bench import directly
from tests.support import programs, projects

pytestmark = pytest.mark.slow

NPM = """
    --- package.json
    {"private": true, "workspaces": ["packages/*"]}
    --- packages/lib/package.json
    {"name": "lib", "version": "1.0.0", "bin": {"say": "say.js"}}
    --- packages/lib/index.js
    module.exports = "old"
    --- packages/lib/say.js
    #!/usr/bin/env node
    console.log(require("lib"))
    --- packages/app/package.json
    {"name": "app", "version": "1.0.0", "scripts": {"test": "say"}}
"""
CARGO = """
    --- .gitignore
    target
    --- Cargo.toml
    [package]
    name = "shop"
    version = "0.1.0"
    edition = "2021"
    [dependencies]
    base = { path = "../base" }
"""
COMMIT = "git add -A && git commit -qm Draft && git tag made && git show HEAD:./a && git gc -q"


async def test_npm_workspaces(bench):
    programs.need("npm")
    directly(projects.write(bench.root, NPM), "npm install --offline --no-audit --no-fund")
    draft = {"packages/lib/index.js": 'module.exports = "new"'}
    assert await bench.says("npm test -s -w app && say", draft) == "new\nnew"

    projects.commit_all(bench.root)
    member = bench.at(bench.root / "packages" / "lib")
    draft = {"index.js": 'module.exports = "new"'}
    assert await member.says("node say.js", draft, guarding=bench.root) == "new"


@pytest.mark.parametrize("shared_target", [False, True])
async def test_cargo(bench, tmp_path, monkeypatch, shared_target):
    programs.need("cargo")
    if shared_target:
        monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "target"))

    def main(n):
        return {"src/main.rs": f'fn main() {{ println!("{{}}", base::N + {n}); }}'}

    base = '[package]\nname = "base"\nversion = "0.1.0"\nedition = "2021"'
    projects.write(tmp_path / "base", {"Cargo.toml": base, "src/lib.rs": "pub const N: u8 = 0;"})
    projects.write(projects.write(bench.root, CARGO), main(0))
    line = "cargo run -q --offline"
    assert directly(bench.root, line) == "0"
    for n in (1, 2, 0):
        assert await bench.says(line, main(n), guarding=tmp_path) == str(n)
    assert directly(bench.root, line) == "0"


async def test_go(bench, go):
    def main(n):
        return {"main.go": f"package main\nfunc main() {{ println({n}) }}\n"}

    projects.write(bench.root, {"go.mod": "module shop\n", **main(0)})
    assert directly(bench.root, "go run . 2>&1") == "0"
    for n in (1, 2):
        assert await bench.says("go run .", main(n)) == str(n)


async def test_tests_that_call_git(bench, monkeypatch):
    projects.commit_all(projects.write(bench.root, {"a": "old", "b": "b"}))
    with monkeypatch.context() as hook:
        hook.setenv("GIT_DIR", str(bench.root / ".git"))
        hook.setenv("GIT_INDEX_FILE", str(bench.root / ".git" / "index"))
        said = await bench.says(f"git status --short && {COMMIT}", {"a": "new"})
    assert said == "M a\nnew"
    assert await bench.says("git log --format=%s; git tag; git branch") == "Start\n* main"


async def test_a_linked_worktree(bench, tmp_path):
    main = projects.commit_all(projects.write(tmp_path / "main", {"a": "old"}))
    projects.git(main, "worktree", "add", "-q", "-b", "side", str(bench.root))
    line = f"git branch --show-current && git rev-parse --show-toplevel && {COMMIT}"
    for _ in range(2):
        assert await bench.says(line, {"a": "new"}, guarding=tmp_path) == f"side\n{bench.root}\nnew"


async def test_a_root_below_the_top(bench):
    projects.commit_all(projects.write(bench.root, {"part/a": "old", "shared": "shared "}))
    line = f"cat ../shared && git rev-parse --show-prefix && {COMMIT}"
    said = await bench.at(bench.root / "part").says(line, {"a": "new"}, guarding=bench.root)
    assert said == "shared part/\nnew"


async def test_submodules(bench, tmp_path):
    library = projects.commit_all(projects.write(tmp_path / "library", {"a": "old"}))
    projects.commit_all(bench.root)
    projects.git(bench.root, "-c", "protocol.file.allow=always", "submodule", "add", library, "sub")
    assert await bench.says(f"cd sub && {COMMIT}", {"sub/a": "new"}, guarding=tmp_path) == "new"
    assert await bench.at(bench.root / "sub").says(COMMIT, {"a": "new"}, guarding=tmp_path) == "new"


async def test_no_commits_yet(bench):
    projects.git(bench.root, "init", "-q")
    assert await bench.says(COMMIT, {"a": "new"}) == "new"


async def test_no_git_even_when_the_cache_is_in_a_repository(bench, tmp_path, monkeypatch):
    dotfiles = projects.commit_all(projects.write(tmp_path / "dotfiles", {"a": ""}))
    monkeypatch.setenv("XDG_CACHE_HOME", str(dotfiles / "cache"))
    assert "not a git repository" in (await bench.run("LC_ALL=C git status")).output
