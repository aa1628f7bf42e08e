// Preloaded into each node process of a check. It makes a test runner write a JSON report beside
// its usual one, and run only the tests of a narrowed check. In a traced run it starts the tracer.
"use strict";
const fs = require("fs");
const path = require("path");
const { addArguments, adjust, dropFlags, dropOption, given, turnOffCoverage } = require("./orchestrators.cjs");

const scratch = __dirname;
const typed = [...process.argv];

function text(file) {
  try {
    return fs.readFileSync(file, "utf8");
  } catch (_) {
    return "";
  }
}

// A package of a workspace has a selection of its own. If that is empty, its runner has nothing to do.
function selected(runner) {
  const selection = JSON.parse(text(path.join(scratch, "selection.json")) || "{}");
  const here = process.cwd().replace(/\\/g, "/");
  const isHere = (key) => key.startsWith(`${runner} /`) && here.endsWith(key.slice(runner.length + 1));
  const [own] = Object.keys(selection).filter(isHere).sort((a, b) => b.length - a.length);
  if (own && !selection[own].length) process.exit(0);
  return selection[own || runner] || [];
}

// Tells Assay that this program runs once and to its end, whatever its command says.
function noteAdjusted(program) {
  fs.writeFileSync(path.join(scratch, `adjusted-${program}`), "");
}

// An empty report stands for a runner that started and did not finish.
function openReport(runner) {
  const name = `${runner}-${Date.now()}-${process.pid}.json`;
  const file = path.join(scratch, "reports", name);
  fs.writeFileSync(file, "");
  return file;
}

// Under --bail an old failure would keep the later tests from running.
function neverBail() {
  const isBail = (word) => /^(--bail(=.*)?|-b)$/.test(word || "");
  const isItsValue = (word, at) => /^(\d+|true|false)$/.test(word) && isBail(process.argv[at - 1]);
  process.argv = process.argv.filter((word, at) => !isBail(word) && !isItsValue(word, at));
  addArguments(["--bail=0"]);
}

// A watching runner never ends, and what git calls changed need not be the change that is judged.
function runJestWhole() {
  dropOption(["--changedSince", "--changed-since"]);
  const flags = "watch|watch-?all|only-?changed|only-?failures|last-?commit|changed-?files-?with-?ancestor|all";
  dropOption(["--watch", "--watchAll", "--onlyChanged"], (value) => /^(true|false)$/.test(value));
  dropFlags(new RegExp(`^(--(${flags})(=.*)?|-[of])$`, "i"));
  process.argv.splice(2, 0, "--all", "--watchAll=false");
  noteAdjusted("jest");
}

function runVitestWhole() {
  if (/^(watch|dev)$/.test(process.argv[2])) process.argv[2] = "run";
  dropOption(["--changed"]);
  dropFlags(/^(--watch(=.*)?|-w|--run)$/);
  addArguments(["--run", "--no-changed"]);
  noteAdjusted("vitest");
}

// Tests that run in jest's own process must not see the added arguments. jest has read them by
// the time that it makes a context for its first file.
function hideArgumentsFromTests() {
  const vm = require("vm");
  const { createContext } = vm;
  vm.createContext = function () {
    process.argv = typed;
    return createContext.apply(this, arguments);
  };
}

function watchJest(script) {
  hideArgumentsFromTests();
  neverBail();
  runJestWhole();
  if (selected("jest").length) turnOffCoverage(script);
  process.argv.splice(2, 0, ...selected("jest"));
  if (given(/^(--(json|output-?file|version|help|init|list-?tests|show-?config|clear-?cache)|-[vh]$)/i)) return;
  // For a single file jest turns verbose, and then does not say which file logged what.
  if (!given(/^--(no-)?verbose/)) process.argv.splice(2, 0, "--verbose=false");
  process.argv.splice(2, 0, "--json", `--outputFile=${openReport("jest")}`);
}

// vitest refuses an option that it does not know, and --bail came in 0.31.
function vitestCanBail(script) {
  const early = /"version":\s*"0\.(\d+)\./.exec(text(path.join(path.dirname(script), "package.json")));
  return !early || Number(early[1]) >= 31;
}

function watchVitest(script) {
  if (!given(/^(list|bench|init)$/)) {
    if (vitestCanBail(script)) neverBail();
    runVitestWhole();
  }
  if (selected("vitest").length) turnOffCoverage(script);
  addArguments(selected("vitest"));
  if (given(/^(--(output-?file|version|help|merge|clear|list)|(-[vh]|list|bench|init|(--reporter=)?json)$)/i)) return;
  // Reporters named here replace those in the configuration, whose files someone may be waiting for.
  const configurations = fs.readdirSync(".").filter((name) => /^vite(st)?\..*config\./.test(name));
  if (configurations.some((name) => /outputFile|junit/.test(text(name)))) return;
  const added = ["--reporter=json", `--outputFile.json=${openReport("vitest")}`];
  if (!given(/^--reporter/)) added.unshift("--reporter=default");
  addArguments(added);
}

// mocha takes one reporter, so this listens beside it and writes what jest would.
function watchMocha(script) {
  dropFlags(/^(--watch|-w)$/);
  noteAdjusted("mocha");
  const patterns = selected("mocha").map((pattern) => new RegExp(pattern));
  const { prototype } = require(script.replace(/\/(bin|lib\/cli)\/[^/]+$/, "")).Runner;
  const run = prototype.run;
  prototype.run = function (...given) {
    // Only now, because mocha may start itself again to pass options to node.
    process.env.ASSAY_WATCHED = path.basename(scratch);
    const report = openReport("mocha");
    const files = new Map();
    const file = (test) => test.file || (test.parent && file(test.parent)) || ".";
    const add = (status) => (runnable, error) => {
      // A hook's failure is its suite's, whose tests take its place once it is fixed.
      const test = runnable.type === "test" ? runnable : runnable.parent;
      const name = file(test);
      if (!files.has(name)) files.set(name, { name, status: "passed", assertionResults: [] });
      const titles = test.titlePath();
      const failureMessages = error ? [mochaAccount(error)] : [];
      if (!titles.length) return Object.assign(files.get(name), { status, message: failureMessages[0] });
      const result = { title: titles.pop(), ancestorTitles: titles, status, failureMessages };
      files.get(name).assertionResults.push(result);
    };
    const narrow = (suite) => {
      const id = (test) => [file(test).replace(/\\/g, "/"), ...test.titlePath()].join(" > ");
      suite.tests = suite.tests.filter((test) => patterns.some((each) => each.test(id(test))));
      suite.suites.forEach(narrow);
    };
    if (patterns.length) narrow(this.suite);
    const goOn = (suite) => suite.bail(false).suites.forEach(goOn);
    goOn(this.suite);
    // Tests replace such things with mocks.
    const write = fs.writeFileSync;
    const save = () => write(report, JSON.stringify({ testResults: [...files.values()] }));
    this.on("pass", add("passed")).on("fail", add("failed")).on("pending", add("pending"));
    this.on("end", save);
    return run.apply(this, given);
  };
}

function mochaAccount(error) {
  const shown = (value) => (typeof value === "string" ? value : require("util").inspect(value, { depth: 8 }));
  const values = error.expected === undefined ? "" : `\nExpected: ${shown(error.expected)}\nReceived: ${shown(error.actual)}`;
  return `${error.stack || error.message || error}${values}`;
}

// node has read its options by now, so only a second start can change them.
function restartNode() {
  if (process.env.ASSAY_NARROWED) return;
  const added = selected("node");
  const own = process.execArgv.filter((word) => word !== "--watch");
  // Packages print side by side, and what node prints does not say whose tests they are.
  const inPackage = fs.existsSync(path.join(scratch, "fans-out")) && !own.some((word) => word.startsWith("--test-reporter"));
  if (!added.length && !inPackage && own.length === process.execArgv.length) return;
  const report = inPackage && openReport("node");
  if (report) own.push("--test-reporter=tap", `--test-reporter-destination=${report}`);
  noteAdjusted("node");
  const files = added.some((word) => word.startsWith("./")) ? [] : process.argv.slice(1);
  const options = { stdio: "inherit", env: { ...process.env, ASSAY_NARROWED: "1" } };
  const words = [...own, ...added, ...files];
  const { status } = require("child_process").spawnSync(process.execPath, words, options);
  if (report) {
    fs.writeSync(1, (text(report).match(/^# (tests|pass|fail) \d+\n/gm) || []).join(""));
    fs.writeFileSync(report, `${process.cwd()}\n${text(report)}`);
  }
  process.exit(status === null ? 1 : status);
}

// The runner counts a file that exits with 0 as passed, whatever became of its tests.
function watchTestFile(script) {
  process.on("exit", (code) => {
    const caller = /at process\.exit .*\n(.*)/.exec(new Error().stack);
    const early = !code && caller && !caller[1].includes("node:internal/test_runner");
    if (early && text(script).includes("node:test")) openReport("node");
  });
}

function watcher(script) {
  if (/\/jest(-cli)?\/bin\/jest\.js$/.test(script)) return watchJest;
  if (/\/vitest\/vitest\.mjs$/.test(script)) return watchVitest;
  return process.env.NODE_TEST_CONTEXT ? watchTestFile : null;
}

if (fs.existsSync(path.join(scratch, "tracer"))) require("./tracer/start.cjs").trace(scratch);

try {
  const nested = process.env.ASSAY_WATCHED === path.basename(scratch);
  if (!nested && process.execArgv.includes("--test")) restartNode();
  const script = fs.realpathSync(process.argv[1]).replace(/\\/g, "/");
  if (!nested && /\/mocha\/(bin\/_?mocha(\.c?js)?|lib\/cli\/cli\.c?js)$/.test(script)) watchMocha(script);
  const adjusted = !nested && adjust(script, selected("packages"), text(path.join(scratch, "fans-out")) === "any order");
  if (adjusted) noteAdjusted(adjusted);
  const watch = !nested && watcher(script);
  if (watch) {
    // Runners that the tests themselves start are not the check's.
    process.env.ASSAY_WATCHED = path.basename(scratch);
    watch(script);
  }
} catch (_) {
  // There is no script, as under `node -e`, or nowhere to report. The printed output will do.
}
