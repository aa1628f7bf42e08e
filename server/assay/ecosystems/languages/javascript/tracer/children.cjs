// Keeps the tracer in the processes and threads that are given an environment of their own.
"use strict";
const childProcess = require("child_process");
const path = require("path");
const threads = require("worker_threads");

const TEST_VARIABLE = "ASSAY_TRACED_TEST";
const OTHER_ENGINE = /(^|[\s/\\"'])(bunx?|deno|electron|cypress|chrom(e|ium)[\w-]*|headless_shell|firefox|workerd)(\.exe)?["']?(\s|$)/i;
const CLEARS_ENVIRONMENT = /(^|[\s/])env (-i|-|--ignore-environment) /;
const REPLACES_OPTIONS = /(?<![^\s;&(])NODE_OPTIONS=(?!"\$ASSAY_TRACER|[^;&|]*\$\{?NODE_OPTIONS)/g;

// `lost` is called when a program starts that may run JavaScript unseen.
function followChildren(scratch, lost) {
  const preload = `--require "${path.join(scratch, "preload.cjs").replace(/\\/g, "/").replace(/"/g, '\\"')}"`;
  const kept = (env) => {
    const own = env.NODE_OPTIONS || "";
    const test = TEST_VARIABLE in process.env ? { [TEST_VARIABLE]: process.env[TEST_VARIABLE] } : {};
    if (own.includes(path.basename(scratch))) return test;
    // The child is traced, but a runner in it is left as it would be without the preload.
    return { ...test, NODE_OPTIONS: `${own} ${preload}`.trim(), ASSAY_WATCHED: path.basename(scratch) };
  };
  const traced = (options) => {
    const env = options.env || process.env;
    const added = typeof env === "object" ? kept(env) : {};
    return Object.keys(added).length ? { ...options, env: { ...env, ...added } } : options;
  };
  // Scripts often set the variable, as for jest with ES modules.
  const keptInScript = (script) => script.replace(REPLACES_OPTIONS, `ASSAY_WATCHED='${path.basename(scratch)}' NODE_OPTIONS="$ASSAY_TRACER "`);
  const notice = (words) => {
    const [program] = words;
    const isShell = /\s/.test(program) || /(^|[/\\])((ba|da|z)?sh|cmd|env)(\.exe)?$/.test(program);
    const line = isShell ? words.join(" ") : program;
    if ([OTHER_ENGINE, CLEARS_ENVIRONMENT, REPLACES_OPTIONS].some((each) => line.search(each) >= 0)) lost();
  };

  const { spawn } = childProcess.ChildProcess.prototype;
  childProcess.ChildProcess.prototype.spawn = function (options) {
    if (options && Array.isArray(options.envPairs)) {
      const inShell = process.platform !== "win32" && options.args && options.args[1] === "-c";
      if (inShell) options.args = options.args.map(keptInScript);
      notice([options.file, ...(options.args || []).slice(1)]);
      const env = Object.fromEntries(options.envPairs.map((pair) => pair.split(/=(.*)/s, 2)));
      const added = { ...kept(env), ...(inShell && /ASSAY_TRACER/.test(options.args[2]) && { ASSAY_TRACER: preload }) };
      options.envPairs = Object.entries({ ...env, ...added }).map((pair) => pair.join("="));
    }
    return spawn.apply(this, arguments);
  };
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    const run = childProcess[name];
    const isOptions = (each) => each && typeof each === "object" && !Array.isArray(each);
    childProcess[name] = function (program, ...rest) {
      if (typeof program === "string") notice([program, ...(Array.isArray(rest[0]) ? rest[0] : [])]);
      return run.call(this, program, ...rest.map((each) => (isOptions(each) ? traced(each) : each)));
    };
  }
  threads.Worker = new Proxy(threads.Worker, {
    construct: (Worker, [file, options], kind) => Reflect.construct(Worker, [file, options ? traced(options) : undefined], kind),
  });
}

module.exports = { TEST_VARIABLE, followChildren };
