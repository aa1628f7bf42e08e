// Preloaded into each node process of a check. In jest and vitest it asks for a JSON report beside
// the usual one; in a file run by `node --test` it notes an early exit. Elsewhere it does nothing.
"use strict";
const fs = require("fs");
const path = require("path");

const scratch = path.resolve(__dirname, "../..");

function text(file) {
  try {
    return fs.readFileSync(file, "utf8");
  } catch (_) {
    return "";
  }
}

// An empty report stands for a runner that started and did not finish.
function openReport(runner) {
  const name = `${runner}-${Date.now()}-${process.pid}.json`;
  const file = path.join(scratch, "reports", name);
  fs.writeFileSync(file, "");
  return file;
}

function given(pattern) {
  return process.argv.slice(2).some((argument) => pattern.test(argument));
}

function watchJest() {
  if (given(/^(--(json|output-?file|version|help|init|watch|list-?tests|show-?config|clear-?cache)|-[vh]$)/i)) return;
  process.argv.splice(2, 0, "--json", `--outputFile=${openReport("jest")}`);
}

function watchVitest() {
  if (given(/^(--(output-?file|version|help|watch|merge|clear|list)|(-[vh]|list|bench|init|(--reporter=)?json)$)/i)) return;
  // Reporters named here replace those in the configuration, whose files someone may be waiting for.
  const configurations = fs.readdirSync(".").filter((name) => /^vite(st)?\..*config\./.test(name));
  if (configurations.some((name) => /outputFile|junit/.test(text(name)))) return;
  const added = ["--reporter=json", `--outputFile.json=${openReport("vitest")}`];
  if (!given(/^--reporter/)) added.unshift("--reporter=default");
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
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

try {
  const script = fs.realpathSync(process.argv[1]).replace(/\\/g, "/");
  const watch = process.env.ASSAY_WATCHED !== path.basename(scratch) && watcher(script);
  if (watch) {
    // Runners that the tests themselves start are not the check's.
    process.env.ASSAY_WATCHED = path.basename(scratch);
    watch(script);
  }
} catch (_) {
  // There is no script, as under `node -e`, or nowhere to report. The printed output will do.
}
