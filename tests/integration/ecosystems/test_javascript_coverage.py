"""Traced runs of the real JavaScript runners."""

import json

import pytest

from assay.config.settings import Check
from assay.ecosystems.base.coverage import OUTSIDE
from assay.ecosystems.selection import select
from assay.sandbox.isolation import Isolation
from assay.verdicts.check_job import check_job
from assay.verdicts.scheduler import Scheduler
from assay.workspace.snapshot import Snapshots
from tests.integration.ecosystems.support import run
from tests.support import projects
from tests.support.programs import need

CALC = """\
const face = "😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀";
function add(a, b) {
  if (a < 0) {
    throw new Error(face);
  }
  return a + b;
}
async function sub(a, b) {
  await null;
  return a - b;
}
class Unused {
  field = 1;
  static size = 2;
}
"""
EXPORTS = "module.exports = { add, sub };\n"
THROWS, ADDS, SUBTRACTS, FIELD, STATIC = 4, 6, 10, 13, 14
TESTS = """
describe("calc", () => { it("adds (1)", () => { add(1, 2); }); });
it("subtracts", async () => { await sub(1, 2); });
"""
REQUIRES = 'const { add, sub } = require("../calc.js");\n'
IMPORTS = 'import { describe, it } from "vitest";\nimport { add, sub } from "../calc";\n'
NODE_TEST = 'const { describe, it } = require("node:test");\n'


async def trace(root, command, changed, isolation="auto"):
    job = check_job(
        Isolation(root, isolation), Check("t", command), Scheduler(), traced=tuple(changed)
    )
    snapshots = Snapshots(root)
    done = await job.execute(snapshots.take({}, snapshots.scan()), lambda: None)
    assert done.result.exit_code == 0, done.result.output
    return done.coverage


def unrun(coverage, path="calc.js"):
    """Leaving out a class's field, which only some compilers let V8 count."""
    assert path not in coverage.unsure
    return {line for line, tests in coverage.lines[path].items() if not tests} - {FIELD}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "source", "head"),
    [
        ("node --test test/calc.test.js", "calc.js", NODE_TEST + REQUIRES),
        ("mocha", "calc.js", REQUIRES),
        ("jest", "calc.js", REQUIRES),
        ("jest --coverage", "calc.js", REQUIRES),
        ("jest --coverage --coverageProvider=v8", "calc.js", REQUIRES),
        ("vitest run", "calc.ts", IMPORTS),
        ("vitest run --pool=threads", "calc.ts", IMPORTS),
    ],
    ids=lambda value: value.partition("\n")[0][:40],
)
async def test_each_line_names_tests_that_can_be_run_alone(root, command, source, head):
    need(command.split()[0])
    typed = "export { add, sub };\nexport interface Pair {\n  a: number;\n}\n"
    text = "\ufeff" + CALC + (typed if source == "calc.ts" else EXPORTS)
    files = {source: text.replace("\n", "\r\n"), "test/calc.test.js": head + TESTS}
    projects.write(root, {"package.json": "{}", **files})

    coverage = await trace(root, command, [source], "mirror" if "--" in command else "auto")

    lines, adds = coverage.lines[source], "test/calc.test.js > calc > adds (1)"
    assert unrun(coverage, source) == {THROWS}
    assert lines[1] == lines[STATIC] == {OUTSIDE}
    assert max(lines) <= len(CALC.splitlines()) + 1
    assert adds in lines[ADDS] & coverage.functions[source][2, 7] & coverage.seconds.keys()
    assert "test/calc.test.js > subtracts" in lines[SUBTRACTS]
    _, results = run(root, command, only=select(Check("tests", command), [adds], root))
    assert [name.endswith("adds (1)") for name in results.tests] == [True]


@pytest.mark.slow
@pytest.mark.parametrize(
    "script", ["jest --maxWorkers=2 --no-cache", "NODE_OPTIONS=--experimental-vm-modules jest -i"]
)
async def test_jest_is_traced_in_its_workers_and_under_options_of_its_own(root, script):
    need("jest")
    files = {
        "package.json": json.dumps({"scripts": {"test": script}}),
        "calc.js": CALC + EXPORTS,
        "test/a.test.js": REQUIRES + 'it("adds", () => { add(1, 2); });',
        "test/b.test.js": REQUIRES + 'it("subtracts", () => sub(1, 2));',
    }
    coverage = await trace(projects.write(root, files), "npm test", ["calc.js"])
    assert unrun(coverage) == {THROWS}
    assert "test/b.test.js > subtracts" in coverage.lines["calc.js"][SUBTRACTS]


@pytest.mark.slow
def test_jests_tests_do_not_see_the_arguments_that_are_added_for_it(root):
    need("jest")
    test = 'it("parses", () => { expect(process.argv.slice(2)).toEqual([]); });'
    assert run(projects.write(root, {"package.json": "{}", "a.test.js": test}), "jest")[0] == 0


@pytest.mark.slow
def test_a_few_of_jests_tests_are_not_held_to_the_whole_suites_threshold(root):
    need("jest")
    settings = {"collectCoverage": True, "coverageThreshold": {"global": {"lines": 80}}}
    files = {"calc.js": CALC + EXPORTS, "test/calc.test.js": REQUIRES + TESTS}
    projects.write(root, {"package.json": json.dumps({"jest": settings}), **files})
    only = select(Check("tests", "jest"), ["test/calc.test.js > subtracts"], root)
    assert run(root, "jest", only=only)[0] == 0


async def traced_script(root, script, files=None, changed=("calc.js",)):
    need("node")
    main = f'const child = require("child_process");\n{script}\n'
    projects.write(root, {"calc.js": CALC + EXPORTS, "main.js": main, **(files or {})})
    return await trace(root, "node main.js", list(changed))


@pytest.mark.parametrize(
    "script",
    [
        'child.execFileSync(process.execPath, [__dirname + "/use.js"], { env: {}, cwd: "/" })',
        'child.fork("use.js", { env: { A: "b=c" } })',
        'new (require("worker_threads").Worker)("./use.js", { env: {} })',
        'process.on("exit", () => { require("./use.js"); process.exit(0); })',
        'new Function("module", require("fs").readFileSync("calc.js", "utf8"))(module);'
        "module.exports.add(1, 2)",
        'require("copy/calc.js").add(1, 2)',
    ],
)
async def test_a_line_is_seen_wherever_node_runs_it(root, script):
    files = {
        "use.js": 'require("./calc.js").add(1, 2);',
        "node_modules/copy/calc.js": CALC + EXPORTS,
    }
    coverage = await traced_script(root, f'require("./calc.js");\n{script}', files)
    assert unrun(coverage) == {THROWS, SUBTRACTS - 1, SUBTRACTS}


@pytest.mark.parametrize(
    "script",
    [
        'const server = child.fork("server.js"); server.on("message", () => server.kill())',
        'require("fs").writeFileSync("dist/all.js", "2"); require("./dist/all.js")',
        'require("./ignored/all.js")',
        'require("./old.js")',
        'child.spawnSync("deno", ["test"])',
    ],
)
async def test_a_file_that_may_have_run_unseen_is_unsure(root, script):
    old_map = json.dumps({"sources": ["calc.js"], "sourcesContent": ["1"], "mappings": "AAAA"})
    files = {
        "server.js": 'require("./calc.js").add(1, 2); process.send(1); setInterval(() => {}, 99);',
        "dist/all.js": "1",
        "ignored/all.js": "1",
        ".gitignore": "ignored\n",
        "old.js": "1\n//# sourceMappingURL=old.map",
        "old.map": old_map,
    }
    coverage = await traced_script(root, f'require("./calc.js");\n{script}', files)
    assert coverage.unsure.keys() == {"calc.js"}


async def test_a_file_that_is_only_named_like_a_build_raises_no_doubt(root):
    script = 'require("./calc.js"); require("./try-cjs.cjs"); require("./build/steps.js");'
    coverage = await traced_script(root, script, {"try-cjs.cjs": "1", "build/steps.js": "1"})
    assert ADDS in unrun(coverage)


async def test_a_build_counts_for_the_source_that_its_map_names(root):
    source = "type N = number;\nexport function f(): N {\n  return 1;\n}\n"
    mapped = {"sources": ["../f.ts"], "sourcesContent": [source], "mappings": "AACA,aACA"}
    files = {
        "f.ts": source,
        "dist/f.js": "function f(){return 1}\n//# sourceMappingURL=f.js.map",
        "dist/f.js.map": json.dumps(mapped),
    }
    coverage = await traced_script(root, 'require("./dist/f.js")', files, ["f.ts"])
    assert coverage.lines == {"f.ts": {2: {OUTSIDE}, 3: set()}}
    assert not coverage.unsure
