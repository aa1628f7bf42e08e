// Loaded by the preload of a traced run, in each process and thread.
"use strict";
const fs = require("fs");
const { turnOffCoverage } = require("../orchestrators.cjs");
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

function trace(scratch) {
  const script = mainScript();
  const recorder = new Recorder(scratch);
  followChildren(scratch, () => recorder.giveUp());
  if (TOOL.test(script)) return;
  // The project's own coverage gets no counts in this run.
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
