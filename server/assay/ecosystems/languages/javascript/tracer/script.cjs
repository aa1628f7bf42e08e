// Turns V8's counts for one script into the lines and functions of the files that it came from.
"use strict";

const FIELDS = /^<instance_members_initializer>$|^<static_initializer>$/;
// A class's head, or a static field or block with the lines that are indented under it.
const RUNS_WITH_CLASS = /(?<![^])class\b[^{]*|^([ \t]*).*\bstatic\s*(?:\{|[^\s(=]+\s*=).*(?:\r?\n(?:\1[ \t].*|$))*/gm;

// These belong to the code around them, and so do not show that their line ran.
const CLOSERS = ";,)]}\r\n";

class Script {
  // `known` says for each of `files` whether its lines are wanted and can be told.
  constructor(source, files, known, unsure, findTokens) {
    Object.assign(this, { source, files, known, unsure, findTokens });
    this.isListed = false;
    this.spans = new Map();
    this.declared = new Set();
  }

  // Both callbacks take a file, a line or a span of lines, and whether it ran.
  report(functions, onLine, onFunction) {
    this.tokens = this.tokens || this.findTokens();
    for (const { ranges } of functions) {
      if (!ranges.some((range) => range.count)) continue;
      const key = `${ranges[0].startOffset} ${ranges[0].endOffset}`;
      if (!this.spans.has(key)) this.spans.set(key, this.span(ranges[0]));
      const span = this.spans.get(key);
      if (span) onFunction(span.file, span.lines, true);
    }
    if (!this.known.includes(true)) return;
    const { offsets, sources, lines } = this.tokens;
    const ran = this.tokensRun(functions);
    for (let at = 0; at < ran.length; at++) {
      const isNews = this.known[sources[at]] && (ran[at] || !this.isListed);
      if (isNews && !CLOSERS.includes(this.source[offsets[at]])) onLine(this.files[sources[at]], lines[at], ran[at]);
    }
    this.isListed = true;
  }

  span({ startOffset, endOffset }) {
    const { sources, lines } = this.tokens;
    const [start, end] = [this.tokens.from(startOffset), this.tokens.from(endOffset)];
    if (start >= end || !this.files[sources[start]]) return null;
    let [first, last] = [lines[start], lines[start]];
    for (let at = start; at < end; at++) {
      if (sources[at] !== sources[start]) continue;
      first = Math.min(first, lines[at]);
      last = Math.max(last, lines[at]);
    }
    return { file: this.files[sources[start]], lines: `${first}-${last}` };
  }

  // V8 lists a range before those inside it, whose counts override its own.
  tokensRun(functions) {
    const { tokens } = this;
    const ran = new Uint8Array(tokens.offsets.length);
    const paint = (start, end, value) => ran.fill(value, tokens.from(start), tokens.from(end));
    for (const { functionName, ranges } of functions) {
      const { startOffset, endOffset, count } = ranges[0];
      const [first, last] = [tokens.from(startOffset), tokens.from(endOffset) - 1];
      const wasDeclared = ran[first];
      for (const range of ranges) paint(range.startOffset, range.endOffset, range.count ? 1 : 0);
      if (count || !wasDeclared) continue;
      // The line that only declares a function has run, even if nothing calls that.
      // Once is enough, or each test that loads the file anew would count for the line.
      if (tokens.lines[last] > tokens.lines[first] && !this.declared.has(first)) ran[first] = 1;
      this.declared.add(first);
      // V8 gives the initializer of a class's fields the range of the whole class.
      if (!FIELDS.test(functionName)) continue;
      for (const found of this.source.slice(startOffset, endOffset).matchAll(RUNS_WITH_CLASS)) {
        paint(startOffset + found.index, startOffset + found.index + found[0].length, 1);
      }
    }
    return ran;
  }
}

module.exports = { Script };
