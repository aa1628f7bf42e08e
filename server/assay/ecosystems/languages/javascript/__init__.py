"""JavaScript and TypeScript: node's own runner, jest, vitest, mocha and bun."""

import json
import re
from collections.abc import Collection

from assay.draft.lines import Lines
from assay.ecosystems.base.ecosystem import Ecosystem, Guard, Shortcut, picked
from assay.ecosystems.languages.javascript import bun, jest, mocha, node, vitest
from assay.ecosystems.languages.javascript.linters import LINTERS, fit_linter, linter_scripts
from assay.ecosystems.languages.javascript.tracebacks import javascript_cause
from assay.ecosystems.languages.javascript.workspaces import PACKAGING, build

_FRAMEWORK = r"""["'](?:(?:node:)?assert(?:/strict)?|node:test|chai|expect|vitest|@jest/\w+)["']"""
_IMPORTS_RUNNER = re.compile(r"""(from |require\()["'](node:test|vitest|@jest/globals)["']""")
_PACKAGE = (
    *("ava", "babel", "c8", "jest", "mocha", "nyc", "vitest", "workspaces"),
    *("eslintConfig", "eslintIgnore", "prettier"),
)
_BY_GIT = "ran only the tests of what git calls changed. Make it run them all."
_SHORTCUTS = (
    Shortcut("turbo ", r"(?m)^ *Cached: +[1-9]", "replayed a result from its cache. Add --force."),
    Shortcut("turbo ", "No tasks were executed", "ran no task. Correct its filter."),
    Shortcut("pnpm ", "(?m)^No projects matched", "ran in no package. Correct its filter."),
    Shortcut("(nx|lerna) ", "read the output from the cache",
             "replayed a result from its cache. Add --skip-nx-cache."),
    Shortcut("(nx|lerna) ", "Tasks not run because",
             "skips the packages that depend on one that fails. Give each a check of its own.",
             after_failure=True),
    Shortcut(r"(?!(npm|pnpm|yarn|bun) ).* (-o|--onlyChanged|--changedSince|--lastCommit)\b",
             "(?m)^(No tests found|Ran all test suites) related to", _BY_GIT),
)  # fmt: skip


def _in_package(text: str, scripts_run: Collection[str]) -> object:
    package = json.loads(text or "{}")
    scripts = picked(package, ["scripts"]).get("scripts", {})
    return picked(package, _PACKAGE), {name: scripts.get(name) for name in scripts_run}


def _inline_tests(lines: Lines) -> set[int]:
    """All of a file that imports a runner is tests, whatever its name."""
    return set(range(len(lines))) if _IMPORTS_RUNNER.search("".join(lines)) else set()


ECOSYSTEM = Ecosystem(
    "javascript",
    suffixes=(".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts"),
    runners=(node.RUNNER, jest.RUNNER, vitest.RUNNER, mocha.RUNNER, bun.RUNNER),
    stops_early={
        r"pnpm(?!.* --no-bail).* (?:-r|--recursive|--filter|-F)(?:[ =]|$)": "Add --no-bail to it.",
        r"lerna run(?!.* --no-bail)": "Add --no-bail to it.",
        r"turbo (?!.*--continue)": "Add --continue to it.",
        r"yarn workspaces (?:run|foreach)": "Give each package a check of its own.",
    },
    shortcuts=_SHORTCUTS,
    packaging=PACKAGING,
    build=build,
    guard=Guard(
        test_files="__tests__/ __fixtures__/ __mocks__/ __snapshots__/",
        configuration="""
            node_modules/ jest.config.* jest.setup.* setupTests.* vitest.config.* vitest.setup.*
            vitest.workspace.* vite.config.* playwright.config.* .mocharc* .c8rc* .nycrc* .npmrc
            tsconfig*.json jsconfig.json babel.config.* .babelrc* .swcrc eslint.config.* .eslintrc*
            .eslintignore biome.json* .prettierrc* .prettierignore
        """,
        sections={"package.json": _in_package},
        inline_tests=_inline_tests,
        declares_test=r"""(?<![\w.])(?:test|it)\(\s*(?:"([^"\n]*)"|'([^'\n]*)'|(\S.*))""",
        imports_framework=r"""(?:from |require\()["'](?:chai|vitest|@jest/globals)["']""",
        calls_runner=r"\b(?:node:test|vitest)\b|\.skip\w*\(",
        skip_condition=r"\b(?:runIf\(|skip:)\s*([^,\n]*)",
        framework=rf"require\({_FRAMEWORK}\)",
        framework_names=(
            rf"import ([^;\"']{{1,500}}?) from {_FRAMEWORK}",
            *(
                rf"{keyword} ([^;=]{{1,500}})= *require\({_FRAMEWORK}\)"
                for keyword in ("const", "let", "var")
            ),
        ),
        disarms=r"\bglobal(?:This)?\.(?:expect|test|it|describe) *=(?!=)|\bexpect\.extend\("
        r"|^// *@ts-nocheck|^/\* *eslint-disable *\*/",
        detects_tests=r"JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT|\btypeof (?:jest|describe)\b"
        r"""|NODE_ENV *[!=]==? *["']test["']""",
        silences=r"(?://|/\*) *(?:eslint-disable|@ts-ignore|@ts-expect-error)",
    ),
    index_names=("index",),
    cause=javascript_cause,
    linters=LINTERS,
    linter_files="package.json",
    fit_linter=fit_linter,
    linter_scripts=linter_scripts,
    order=2,
)
