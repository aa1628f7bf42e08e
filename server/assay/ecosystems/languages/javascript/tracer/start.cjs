// Loaded by the preload of a traced run, in each process and thread.
"use strict";
const fs = require("fs");
const { addArguments, dropFlags, dropOption, given } = require("../orchestrators.cjs");
const { TEST_VARIABLE, followChildren } = require("./children.cjs");
const { Recorder } = require("./recorder.cjs");
const { followTests } = require("./runners.cjs");

// These run none of the project's code, and counting would slow them down.
const TOOL = /\/(npm-cli\.js|npx-cli\.js|(yarn|pnp[mx])([\w.-]*\.[cm]?js)?|typescript\/bin\/tsc|turbo\/bin\/turbo)$/;

function mainScript() {
  try {
    return fs.realpathSync(process.argv[1]).replace(/\\/g, "/");
  } catch (_) {
    return "";
  }
}

// Exit handlers run the project's code too, so this comes after the last of them.
function atExit(finish) {
  const { emit, reallyExit } = process;
  process.emit = function (event) {
    try {
      return emit.apply(this, arguments);
    } finally {
      if (event === "exit") finish();
    }
  };
  process.reallyExit = function () {
    finish();
    return reallyExit.apply(this, arguments);
  };
}

// The project's own coverage gets no counts, and its threshold would stop the check's later steps.
function turnOffCoverage(script) {
  if (/\/jest(-cli)?\/bin\/jest\.js$/.test(script)) {
    dropOption(["--coverage", "--collectCoverage"], (value) => /^(true|false)$/.test(value));
    dropFlags(/^--((no-)?coverage|collect-?coverage)$/i);
    addArguments(["--coverage=false"]);
  } else if (/\/vitest\/vitest\.mjs$/.test(script) && !given(/^--coverage\./)) {
    dropFlags(/^--(no-)?coverage(=.*)?$/);
    addArguments(["--no-coverage"]);
  } else if (/\/c8\/bin\/c8\.js$/.test(script)) {
    dropFlags(/^--(100|check-coverage(=.*)?)$/);
    process.argv.splice(2, 0, "--check-coverage=false");
  }
}

function trace(scratch) {
  const script = mainScript();
  const recorder = new Recorder(scratch);
  followChildren(scratch, () => recorder.giveUp());
  if (TOOL.test(script)) return;
  if (!(TEST_VARIABLE in process.env)) turnOffCoverage(script);
  try {
    recorder.connect();
    atExit(() => recorder.save());
    followTests(recorder, script);
  } catch (_) {
    // node keeps the inspector out of the process that only starts the files of tests.
    if (!process.execArgv.includes("--test")) recorder.giveUp();
  }
}

module.exports = { trace };
