// Finds out which of the project's files a script was made from.
"use strict";
const fs = require("fs");
const path = require("path");
const { fileOf, isOwn, upward } = require("./paths.cjs");
const { Script } = require("./script.cjs");
const { mappedTokens, plainTokens } = require("./tokens.cjs");

// Tests replace such things with mocks.
const { existsSync, readFileSync, statSync } = fs;
const { parse } = JSON;

// What jest and vitest put before a file's first line.
const WRAPPER = /^(\(\{"Object\.<anonymous>":function\([^)]*\)\{|'use strict';async \([^)]*\)=>\{\{|)/;
const LONGEST_WRAPPER = 2000;
const SHORTEST_COPY = 40;

const textOf = (file) => readFileSync(file, "utf8").replace(/^\ufeff/, "");
const evened = (text) => text.replace(/^\ufeff/, "").replace(/\r\n/g, "\n").trimEnd();

// The text of each changed file, by its full path. The root is one of the folders above the first
// process, which leaves these for the others.
function changedFiles(scratch) {
  const shared = path.join(scratch, "coverage", "node-texts.json");
  if (existsSync(shared)) return new Map(parse(textOf(shared)));
  const wanted = parse(textOf(path.join(scratch, "traced.json"))).filter((name) => /\.[cm]?[jt]sx?$/.test(name));
  const files = [...upward(process.cwd())].flatMap((folder) => wanted.map((name) => path.join(folder, name)));
  const texts = files.filter((file) => existsSync(file) && statSync(file).isFile()).map((file) => [file, textOf(file)]);
  const draft = `${shared}.${Math.random()}`;
  fs.writeFileSync(draft, JSON.stringify(texts));
  fs.renameSync(draft, shared);
  return new Map(texts);
}

// The map, and the folder that its sources start from. Null if there is none that can be used.
function sourceMap(file, source) {
  try {
    const [, url] = [...source.matchAll(/\/\/[#@] sourceMappingURL=([^\s'"`]+)\s*$/gm)].pop();
    const inline = /^data:[^,]*base64,/.exec(url);
    const place = inline ? file : path.resolve(path.dirname(file), fileOf(decodeURI(url)));
    const map = parse(inline ? Buffer.from(url.slice(inline[0].length), "base64").toString() : textOf(place));
    return map.mappings && map.sources.length ? { ...map, folder: path.dirname(place) } : null;
  } catch (_) {
    return null;
  }
}

// Bundlers name a source from the map's folder, or from a folder above it.
function locate(name, map, file) {
  const bare = fileOf((name || "").replace(/^webpack:\/\/[^/]*\//, ""));
  const direct = path.resolve(map.folder, fileOf(map.sourceRoot || ""), bare);
  if (direct === file || existsSync(direct)) return direct;
  return [...upward(map.folder)].map((folder) => path.join(folder, bare)).find((each) => existsSync(each)) || "";
}

class Scripts {
  constructor(scratch, engine) {
    this.engine = engine;
    this.changed = changedFiles(scratch);
    this.runStarted = statSync(path.join(scratch, "traced.json")).mtimeMs;
    this.byId = new Map();
    this.byFile = new Map();
  }

  // Whether this run made the file, as a build would.
  wasWritten(file) {
    return existsSync(file) && statSync(file).mtimeMs >= this.runStarted;
  }

  // Null for a script that is none of the project's. `length` is null if its start was not seen.
  get(event) {
    if (!this.byId.has(event.scriptId)) this.byId.set(event.scriptId, event.url.startsWith("node:") ? null : this.find(event));
    return this.byId.get(event.scriptId);
  }

  find(event) {
    const file = fileOf(event.url);
    // A copy in node_modules keeps its name, and text that is evaluated has none.
    const isLibrary = path.isAbsolute(file) && !isOwn(file);
    const mayBeCopied = ([each, text]) =>
      text.length >= SHORTEST_COPY &&
      event.length >= text.length &&
      event.length < text.length + LONGEST_WRAPPER &&
      (!isLibrary || path.basename(each) === path.basename(file));
    const copied = [...this.changed].filter(mayBeCopied);
    if (event.scriptLanguage === "WebAssembly" || file.startsWith(path.dirname(__dirname)) || !(isOwn(file) || copied.length)) return null;
    if (event.length === null) return new Script("", [file], [false], [file], () => plainTokens("", 0));
    const saved = () => this.changed.get(file) || (/\.[cm]?js$/.test(file) && existsSync(file) && textOf(file));
    const source = this.engine.source(event, file, saved);
    const earlier = this.byFile.get(file);
    if (earlier && earlier.source === source) return earlier;
    return this.byFile.set(file, this.identify(file, source, copied)).get(file);
  }

  identify(file, source, copied) {
    for (const [original, text] of this.changed.has(file) ? [[file, this.changed.get(file)]] : copied) {
      const start = source.indexOf(text);
      if (start >= 0) return new Script(source, [original], [true], [], () => plainTokens(text, start));
    }
    if (!isOwn(file)) return null;
    const map = sourceMap(file, source);
    if (map) return this.mapped(file, source, map, WRAPPER.exec(source)[0].length);
    // node puts blanks in the place of types. After any other change, the lines are not known.
    const isStripped = process.features.typescript === "strip" && /\.[cm]?ts$/.test(file) && /\n\/\/# sourceURL=\S+\s*$/.test(source);
    const isKnown = this.changed.has(file) && isStripped;
    const unsure = this.changed.has(file) && !isKnown ? [file] : [];
    return new Script(source, [file], [isKnown], unsure, () => plainTokens(source.replace(/\n+\/\/# sourceURL=.*\s*$/, ""), 0));
  }

  mapped(file, source, map, wrapper) {
    const located = map.sources.map((name) => locate(name, map, file));
    const files = located.map((each) => (isOwn(each) ? each : ""));
    // A build from before this run may be of older text.
    const isCurrent = (each, at) => {
      const content = (map.sourcesContent || [])[at];
      if (typeof content === "string") return evened(content) === evened(this.changed.get(each));
      return each === file || this.wasWritten(file);
    };
    const known = files.map((each, at) => this.changed.has(each) && isCurrent(each, at));
    const missing = map.sources.filter((_, at) => !located[at]).map((name) => path.basename(name || ""));
    const isInDoubt = (each) => !known[files.indexOf(each)] && (each === file || files.includes(each) || missing.includes(path.basename(each)));
    const unsure = [...this.changed.keys()].filter(isInDoubt);
    if (!files.some(Boolean)) return new Script(source, [file], [false], unsure, () => plainTokens(source, 0));
    return new Script(source, files, known, unsure, () => mappedTokens(source, map.mappings, wrapper));
  }
}

module.exports = { Scripts };
