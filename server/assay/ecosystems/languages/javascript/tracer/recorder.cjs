// Reads the counters between tests, and writes what ran as lines of JSON for coverage.py.
"use strict";
const fs = require("fs");
const path = require("path");
const { TEST_VARIABLE } = require("./children.cjs");
const { Engine } = require("./engine.cjs");
const { Scripts } = require("./scripts.cjs");

// Tests replace such things with mocks.
const { appendFileSync } = fs;
const { stringify } = JSON;
const { uptime } = process;
const environment = process.env;

// Reading the counters takes some milliseconds, so tests that are quicker than that share a reading.
const FREE_SECONDS = 0.01;
const SHARE_OF_TIME = 0.05;

class Recorder {
  constructor(scratch) {
    const name = `node-${process.pid}-${Math.random().toString(36).slice(2)}.jsonl`;
    this.scratch = scratch;
    this.output = path.join(scratch, "coverage", name);
    // A test is its file and its titles. The empty list stands for none.
    this.owner = JSON.parse(environment[TEST_VARIABLE] || "[]");
    this.ended = [];
    this.started = this.since = uptime();
    this.spent = 0;
    this.isSaved = true;
    this.loaded = new Set();
    this.listed = new Set();
    this.clear();
  }

  clear() {
    this.groups = [];
    this.imports = [];
    this.seconds = [];
    this.lines = new Map();
    this.functions = new Map();
  }

  connect() {
    this.engine = new Engine();
    this.scripts = new Scripts(this.scratch, this.engine);
  }

  // For a process that may be killed at any time: what it has loaded by then is in doubt.
  noteEachLoad() {
    if (!this.scripts.changed.size) return;
    this.engine.onScript((event) => this.guarded(() => this.note(this.scripts.get(event))));
  }

  guarded(action) {
    try {
      action();
    } catch (_) {
      this.giveUp();
    }
  }

  write(record) {
    this.isSaved = Boolean(record.groups) || (this.isSaved && Boolean(record.lost));
    try {
      appendFileSync(this.output, `${stringify(record)}\n`);
    } catch (_) {
      // A test has mocked the file system. The next record says that one was lost.
      this.hasGap = true;
    }
  }

  giveUp() {
    this.write({ lost: true, owner: this.owner });
  }

  note(script) {
    if (!script || this.loaded.has(script)) return;
    this.loaded.add(script);
    const loaded = script.files.filter(Boolean);
    const written = loaded.filter((file) => this.scripts.wasWritten(file));
    this.write({ loaded, written, unsure: script.unsure, owner: this.owner });
  }

  // What runs from now on, also in child processes, is for this file unless a test of it ends.
  beginFile(file) {
    this.write({ testing: true });
    this.owner = file ? [file] : [];
    this.since = uptime();
    environment[TEST_VARIABLE] = stringify(this.owner);
  }

  // What ran since the last reading was imports. Changed files need that told from their tests.
  beginTests() {
    this.lap(this.owner);
    const isNew = (file) => this.engine.compiled.has(file) && !this.listed.has(file);
    const changed = [...this.scripts.changed.keys()].filter(isNew);
    const isOptional = this.hasImported && !changed.length;
    if (isOptional && !this.hasTime()) return;
    changed.forEach((file) => this.listed.add(file));
    this.hasImported = true;
    // Tests of an earlier file may be waiting for this reading too.
    if (!this.ended.length) this.imports.push(this.groups.length);
    else if (changed.length) this.ended.push([]);
    const seconds = this.read();
    if (isOptional) this.spent += seconds;
  }

  hasTime() {
    return this.spent < FREE_SECONDS + SHARE_OF_TIME * (this.since - this.started);
  }

  // A test is credited with all since the one before it, which includes its hooks.
  endTest(test) {
    this.ended.push(test);
    this.lap(test);
    if (this.hasTime()) this.spent += this.read();
  }

  lap(test) {
    const now = uptime();
    this.seconds.push([test, now - this.since]);
    this.since = now;
  }

  // Returns the seconds that it took.
  read() {
    const before = uptime();
    const group = this.groups.push(this.ended.length ? this.ended : [this.owner]) - 1;
    const into = (table) => (file, key, ran) => {
      const rows = table.get(file) || table.set(file, {}).get(file);
      const groups = rows[key] || (rows[key] = []);
      if (ran && groups[groups.length - 1] !== group) groups.push(group);
    };
    this.ended = [];
    this.guarded(() => {
      for (const { scriptId, url, functions } of this.engine.takeCounts()) {
        // A script's first counts start with its top level, unless that ran before the counting.
        const [{ startOffset, endOffset }] = functions[0].ranges;
        const length = startOffset || functions[0].functionName ? null : endOffset;
        const script = this.scripts.get({ scriptId, url, length });
        this.note(script);
        if (script) script.report(functions, into(this.lines), into(this.functions));
      }
    });
    this.since = uptime();
    return this.since - before;
  }

  save() {
    this.read();
    const { groups, imports, seconds, hasGap } = this;
    const tables = { lines: [...this.lines], functions: [...this.functions] };
    if (this.loaded.size || !this.isSaved) this.write({ groups, imports, seconds, ...tables, lost: hasGap });
    this.clear();
  }
}

module.exports = { Recorder };
