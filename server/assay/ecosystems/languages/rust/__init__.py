"""Rust: `cargo test` and cargo-nextest."""

import tomllib
from functools import partial

from assay.ecosystems.base.ecosystem import Ecosystem, Guard, Linter, picked
from assay.ecosystems.languages.rust import cargo, nextest
from assay.ecosystems.languages.rust.inline_tests import rust_examples, rust_tests
from assay.ecosystems.languages.rust.workspaces import PACKAGING

_CARGO = (
    *("lints", "workspace.lints", "workspace.exclude", "workspace.default-members"),
    *("package.autotests", "profile.test", "test", "lib.test", "lib.doctest", "lib.harness"),
)
_LINTERS = (
    Linter("cargo-fmt", "cargo fmt --all --check", "cargo fmt --all",
          "run `rustup component add rustfmt`", "Cargo.toml", program="cargo-fmt"),
    Linter("clippy", "cargo clippy --all-targets -- -D warnings",
          "cargo clippy --all-targets --fix --allow-dirty --allow-no-vcs",
          "run `rustup component add clippy`", "Cargo.toml", program="cargo-clippy"),
)  # fmt: skip


def _in_manifest(text: str, _scripts: object) -> object:
    table = tomllib.loads(text)
    programs = [picked(program, ["test", "harness"]) for program in table.get("bin", [])]
    return picked(table, _CARGO), list(filter(None, programs))


ECOSYSTEM = Ecosystem(
    "rust",
    suffixes=(".rs",),
    runners=(cargo.RUNNER, nextest.RUNNER),
    stops_early={rf"{cargo.RUNNER.starts}(?!.* --no-fail-fast)": "Add --no-fail-fast to it."},
    packaging=PACKAGING,
    guard=Guard(
        configuration="""
            .cargo/config* clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml nextest.toml
        """,
        sections={"Cargo.toml": _in_manifest},
        inline_tests=rust_tests,
        examples=rust_examples,
        test_modules=partial(rust_tests, nested=False),
        tests_begin="#[cfg(test)]",
        declares_test=r"#\[(?:\w+::)*test\][^{]*?\bfn (\w+)",
        disarms=r"\bmacro_rules! *(?:debug_)?assert(?:_eq|_ne)?\b",
        detects_tests=r"\bcfg!\((?:not\()?test\)|#\[cfg\(not\(test\)\)\]",
        silences=r"#!?\[allow\(",
    ),
    index_names=("mod",),
    linters=_LINTERS,
    order=3,
)
