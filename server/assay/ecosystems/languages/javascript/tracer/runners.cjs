// Tells the recorder where each runner's files and tests begin and end.
"use strict";
const Module = require("module");
const vm = require("vm");
const { isMainThread } = require("worker_threads");
const { TEST_VARIABLE } = require("./children.cjs");

const JEST_WORKER_ENDS = 2;

// The names of `test` and of the groups around it, outermost first, without the root's.
function titles(test, parentOf) {
  return parentOf(test) ? [...titles(parentOf(test), parentOf), test.name] : [];
}

// jest hands each file to a function, with an environment that may listen to its events.
function followJest(recorder, module) {
  const runFile = module.exports.default || module.exports;
  async function followed(globalConfig, config, environment, runtime, file, ...rest) {
    const own = environment.handleTestEvent;
    environment.handleTestEvent = function (event, state) {
      if (event.name === "run_start") recorder.beginTests();
      if (event.name === "test_done") recorder.endTest([file, ...titles(event.test, (each) => each.parent)]);
      return own && own.call(this, event, state);
    };
    const { teardown } = environment;
    environment.teardown = async function () {
      try {
        return await teardown.apply(this, arguments);
      } finally {
        // jest loads the project anew for each file.
        const isFull = recorder.engine.holdsTooMuch();
        if (isFull || !isMainThread) recorder.save();
        if (isFull) recorder.guarded(() => recorder.engine.releaseScripts());
      }
    };
    recorder.beginFile(file);
    return runFile(globalConfig, config, environment, runtime, file, ...rest);
  }
  module.exports = followed;
  // A worker that does not exit soon after this message is killed.
  const { emit } = process;
  process.emit = function (event, message) {
    if (event === "message" && Array.isArray(message) && message[0] === JEST_WORKER_ENDS) recorder.save();
    return emit.apply(this, arguments);
  };
}

// mocha loads all files first, so what they import belongs to none of them.
function followMocha(recorder, { prototype }) {
  const { run } = prototype;
  const named = (test) => (test.file ? [test.file, ...test.titlePath()] : []);
  prototype.run = function () {
    recorder.beginFile(null);
    recorder.beginTests();
    this.on("suite", (suite) => suite.file && (process.env[TEST_VARIABLE] = JSON.stringify([suite.file])));
    this.on("test end", (test) => test.pending || recorder.endTest(named(test)));
    this.on("end", () => recorder.save());
    return run.apply(this, arguments);
  };
}

function onAssignment(object, key, listener) {
  let value = object[key];
  const set = (next) => {
    const previous = value;
    listener((value = next), previous);
  };
  Object.defineProperty(object, key, { configurable: true, enumerable: true, get: () => value, set });
}

// A worker of vitest keeps its file and its test in a global object. It is killed after its last file.
function followVitest(recorder, state) {
  const isTest = (task) => Boolean(task) && !task.tasks;
  const parentOf = (task) => (task.filepath ? null : task.suite || task.file);
  let isImporting = true;
  const begin = (file) => {
    isImporting = true;
    recorder.beginFile(file);
  };
  if (state.filepath) begin(state.filepath);
  onAssignment(state, "filepath", (file) => {
    if (!recorder.isSaved) recorder.save();
    if (file) begin(file);
  });
  onAssignment(state, "current", (task, previous) => {
    // Some versions have a nameless suite around a file's tests.
    if (isTest(previous)) recorder.endTest([state.filepath, ...titles(previous, parentOf).filter(Boolean)]);
    else if (previous && !task) recorder.save();
    if (isTest(task) && isImporting) recorder.beginTests();
    if (isTest(task)) isImporting = false;
  });
  onAssignment(state, "environmentTeardownRun", (isOver) => isOver && recorder.save());
}

function awaitVitest(recorder) {
  const followed = new WeakSet();
  let context = {};
  const { createContext } = vm;
  vm.createContext = function () {
    return (context = createContext.apply(this, arguments));
  };
  recorder.engine.onCompile = () => {
    const state = context.__vitest_worker__ || globalThis.__vitest_worker__;
    if (!state || followed.has(state)) return;
    followed.add(state);
    if (!recorder.engine.isCounting) recorder.guarded(() => recorder.engine.count());
    followVitest(recorder, state);
  };
}

// node runs each file in a process of its own, and each test as an async resource.
function followNode(recorder, file) {
  let isImporting = true;
  const init = (_id, type, _trigger, test) => {
    if (type !== "Test" || !test.postRun || /Hook|Suite/.test(test.constructor.name)) return;
    const { run, postRun } = test;
    test.run = function () {
      if (isImporting) recorder.beginTests();
      isImporting = false;
      return run.apply(this, arguments);
    };
    test.postRun = function () {
      if (this.parent && !this.skipped) recorder.endTest([file, ...titles(this, (each) => each.parent)]);
      return postRun.apply(this, arguments);
    };
  };
  recorder.beginFile(file);
  require("async_hooks").createHook({ init }).enable();
}

function awaitJestOrMocha(recorder) {
  const { load } = Module.prototype;
  let hasMocha = false;
  Module.prototype.load = function (file) {
    const result = load.apply(this, arguments);
    if (/jest-(circus.(build.)?runner|jasmine2.build.index)\.js$/.test(file)) followJest(recorder, this);
    if (!hasMocha && /[/\\]mocha.lib.mocha\.c?js$/.test(file) && this.exports.Runner) {
      hasMocha = true;
      followMocha(recorder, this.exports.Runner);
    }
    return result;
  };
}

// Starts the counting. A runner's own process saves in time, and any other may be killed.
function followTests(recorder, script) {
  // What a test starts belongs to that test, even if it is a runner.
  const isInTest = TEST_VARIABLE in process.env;
  const isVitestWorker = isMainThread ? /\/(tinypool|vitest\/dist\/workers)\//.test(script) : process.env.VITEST;
  // The project's code comes only after vitest's own, which is better left uncounted.
  if (isVitestWorker && !isInTest) return awaitVitest(recorder);
  recorder.engine.count();
  if (isInTest || !isMainThread) return recorder.noteEachLoad();
  if (process.env.NODE_TEST_CONTEXT) return followNode(recorder, script);
  if (!/\/node_modules\/(vitest|mocha|jest[\w-]*)\//.test(script)) recorder.noteEachLoad();
  awaitJestOrMocha(recorder);
}

module.exports = { followTests };
