// Part of the preload. It makes pnpm, turbo, lerna and nx really run every package's script: with no
// replay from a cache, no choice of packages by git, and no stop at the first failure.
"use strict";

// Takes out an option that has a value, if `unwanted` says so of that value.
function dropOption(names, unwanted = () => true) {
  const words = process.argv;
  for (let at = 2; at < words.length && words[at] !== "--"; at++) {
    const [, name, joined] = /^([^=]*)(?:=(.*))?$/s.exec(words[at]);
    const apart = joined === undefined && /^[^-]/.test(words[at + 1] || "");
    if (names.includes(name) && unwanted(apart ? words[at + 1] : joined || "")) words.splice(at--, apart ? 2 : 1);
  }
}

function dropFlags(pattern) {
  const end = process.argv.indexOf("--");
  process.argv = process.argv.filter((word, at) => (end >= 0 && at >= end) || !pattern.test(word));
}

function addArguments(added) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

function given(pattern) {
  return process.argv.slice(2).some((argument) => pattern.test(argument));
}

const FILTER = /^(--filter|-F)(=|$)/;
const byGit = (filter) => /\[.*\]/.test(filter);

function pnpm(only, inAnyOrder) {
  const words = process.argv.slice(2);
  const isValue = (at) => /^(--filter|-F|--workspace-concurrency|--reporter|--dir|-C)$/.test(words[at - 1]);
  const script = words.findIndex((word, at) => !/^(-|run$|recursive$)/.test(word) && !isValue(at));
  const own = words.slice(0, Math.max(script, 0));
  // In a single package --no-bail would turn a failure into exit status 0.
  if (!own.some((word) => /^(-r|--recursive|recursive)$/.test(word) || FILTER.test(word))) return false;
  if (!own.includes("run") && !/^exec$|test|check|lint|verif/.test(words[script])) return false;
  const filters = own.some((word) => FILTER.test(word)) ? [] : only;
  const isUnsorted = inAnyOrder || own.includes("--no-sort");
  const rest = process.argv.splice(2 + script);
  dropOption(["--filter", "-F"], byGit);
  dropFlags(/^(--((no-)?bail|stream|recursive|no-sort)|-r)$/);
  // From version 11 it skips the dependents of a package that fails, unless it ignores their order.
  process.argv.splice(2, 0, "--recursive", "--no-bail", ...(isUnsorted ? ["--no-sort"] : []), ...filters);
  process.argv.push(...rest);
  for (const prefix of ["npm_config_", "pnpm_config_"]) {
    process.env[`${prefix}aggregate_output`] = process.env[`${prefix}reporter_hide_prefix`] = "true";
  }
  return true;
}

function turbo(only) {
  const others = /^(-[hv]|--(help|version)|bin|boundaries|daemon|gen|generate|info|ls|prune|query|watch)$/;
  if (!process.argv[2] || others.test(process.argv[2])) return false;
  const filters = given(FILTER) ? [] : only;
  dropOption(["--filter", "-F"], byGit);
  dropOption(["--cache", "--log-prefix", "--log-order", "--output-logs"]);
  dropFlags(/^--(affected|continue|force|remote-only|no-cache)(=|$)/);
  addArguments(["--continue", "--log-prefix=none", "--output-logs=full", ...filters]);
  Object.assign(process.env, { TURBO_FORCE: "true", TURBO_LOG_ORDER: "grouped" });
  return true;
}

function lerna() {
  if (!given(/^(run|exec)$/)) return false;
  process.env.NX_SKIP_NX_CACHE = "true";
  dropOption(["--since"]);
  dropFlags(/^--((no-)?bail|stream)$/);
  addArguments(["--no-bail"]);
  return true;
}

function nx() {
  Object.assign(process.env, { NX_SKIP_NX_CACHE: "true", NX_BAIL: "false" });
  if (process.argv[2] === "affected") {
    process.argv[2] = "run-many";
    dropOption(["--base", "--head", "--files"]);
    dropFlags(/^--(uncommitted|untracked)$/);
  }
  dropFlags(/^--nx-?bail/i);
  return true;
}

const TOOLS = [
  ["pnpm", /\/(bin\/pnpm\.[cm]?js|corepack\/dist\/pnpm\.js|pnpm_launcher\.cjs)$/, pnpm],
  ["turbo", /\/turbo\/bin\/turbo$/, turbo],
  ["lerna", /\/lerna\/(dist\/)?cli\.js$/, lerna],
  ["nx", /\/nx\/(dist\/)?bin\/nx\.js$/, nx],
];

// Returns the name of the tool that `script` is, if it was adjusted. `folders` are the only
// packages that are needed, if any are given.
function adjust(script, folders, inAnyOrder) {
  const [name, , change] = TOOLS.find(([, pattern]) => pattern.test(script)) || [];
  return change && change(folders.map((folder) => `--filter=./${folder}`), inAnyOrder) ? name : null;
}

// Where its figures would be too low, its threshold would fail the run and stop the later steps.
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

module.exports = { addArguments, adjust, dropFlags, dropOption, given, turnOffCoverage };
