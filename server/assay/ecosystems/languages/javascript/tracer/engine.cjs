// V8's block counters and the text of its scripts, through node's inspector.
"use strict";
const Module = require("module");
const vm = require("vm");
const { fileOf, isOwn } = require("./paths.cjs");

class Engine {
  constructor() {
    const { Session } = require("inspector");
    this.post = Session.prototype.post;
    this.session = new Session();
    this.session.connect();
    this.compiled = new Map();
    this.onCompile = () => {};
    this.keepCounters(Session);
    this.keepSources();
  }

  ask(method, parameters) {
    let answer;
    this.post.call(this.session, method, parameters, (error, result) => (answer = error || result));
    if (answer instanceof Error) throw answer;
    return answer;
  }

  count() {
    this.ask("Profiler.enable");
    this.ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
    this.isCounting = true;
  }

  // What ran since the last call, by script.
  takeCounts() {
    return this.isCounting ? this.ask("Profiler.takePreciseCoverage").result : [];
  }

  // Counting keeps every script alive.
  holdsTooMuch() {
    const heap = require("v8").getHeapStatistics();
    return heap.used_heap_size > (this.heldAtRelease || 0) / 2 + Math.min(heap.heap_size_limit / 4, 400e6);
  }

  releaseScripts() {
    this.ask("Profiler.stopPreciseCoverage");
    this.count();
    this.heldAtRelease = require("v8").getHeapStatistics().used_heap_size;
  }

  // The debugger hashes every script, which slows a runner by a fifth. So it is the last resort.
  debug() {
    if (this.isDebugging) return;
    this.isDebugging = true;
    this.ask("Debugger.enable", { maxScriptsCacheSize: 0 });
    this.ask("Debugger.setSkipAllPauses", { skip: true });
  }

  onScript(listener) {
    this.debug();
    this.session.on("Debugger.scriptParsed", ({ params }) => listener(params));
  }

  // `plain` gives the text of `file` as it is saved, which is what node's loader of modules runs.
  source({ scriptId, length }, file, plain) {
    const fitting = (text) => (typeof text === "string" && text.length === length ? text : null);
    const known = fitting(this.compiled.get(file)) || (!this.isDebugging && fitting(plain()));
    if (known) return known;
    this.debug();
    return this.ask("Debugger.getScriptSource", { scriptId }).scriptSource;
  }

  keepSources() {
    const keep = (source, options) => {
      this.onCompile();
      const file = fileOf(String((options && options.filename) || options));
      if (isOwn(file)) this.compiled.set(file, source);
    };
    const watch = (owner, name, optionsAt) => {
      const before = (given) => (keep(given[0], given[optionsAt]), given);
      owner[name] = new Proxy(owner[name], {
        apply: (original, self, given) => Reflect.apply(original, self, before(given)),
        construct: (original, given, kind) => Reflect.construct(original, before(given), kind),
      });
    };
    watch(Module.prototype, "_compile", 1);
    for (const name of ["Script", "runInThisContext"]) watch(vm, name, 1);
    for (const name of ["compileFunction", "runInContext"]) watch(vm, name, 2);
  }

  // A thread has one set of counters, and whoever reads them resets them. The project's own
  // coverage tool therefore gets none in this run, whose files are thrown away.
  keepCounters(Session) {
    const { post, session } = this;
    Session.prototype.post = function (method, ...rest) {
      if (!/^Profiler\./.test(method)) return post.call(this, method, ...rest);
      if (!/Coverage|able$/.test(method)) return post.call(session, method, ...rest);
      const callback = rest.find((each) => typeof each === "function");
      if (callback) callback(null, { result: [], timestamp: 0 });
    };
    if (process.env.NODE_V8_COVERAGE) Object.assign(require("v8"), { takeCoverage() {}, stopCoverage() {} });
  }
}

module.exports = { Engine };
