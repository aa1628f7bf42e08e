// Where a script's code came from. A token is its offset in the script, in UTF-16 units as V8
// counts, the number of its source, and its line there. Tokens are in the order of their offsets.
"use strict";

const DIGITS = new Int8Array(128);
[..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach((digit, value) => (DIGITS[digit.charCodeAt(0)] = value));

class Tokens {
  constructor() {
    this.offsets = [];
    this.sources = [];
    this.lines = [];
  }

  add(offset, source, line) {
    this.offsets.push(offset);
    this.sources.push(source);
    this.lines.push(line);
  }

  // The index of the first token at or after `offset`.
  from(offset) {
    let [low, high] = [0, this.offsets.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.offsets[middle] < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

// For text that is in the script as it is, from `start` on.
function plainTokens(text, start) {
  const tokens = new Tokens();
  const pattern = /(\r\n?|\n)|"[^"\r\n]*"|'[^'\r\n]*'|((?<!\S)\/\/[^\r\n]*)|[\w$]+|\S/g;
  for (let line = 1, found; (found = pattern.exec(text)); ) {
    if (found[1]) line++;
    else if (!found[2]) tokens.add(start + found.index, 0, line);
  }
  return tokens;
}

// `wrapper` is the length of what a runner put before the first line.
function mappedTokens(source, mappings, wrapper) {
  const tokens = new Tokens();
  const lineEnd = /\r\n?|[\n\u2028\u2029]/g;
  // The column, the source, its line, its column and a name, each as a step from the one before.
  const fields = [0, 0, 0, 0, 0];
  let lineStart = wrapper;
  for (let at = 0, field = 0, value = 0, shift = 0; at <= mappings.length; at++) {
    const character = mappings[at] || ";";
    if (character !== "," && character !== ";") {
      const digit = DIGITS[mappings.charCodeAt(at)];
      value |= (digit & 31) << shift;
      shift += 5;
      if (digit & 32) continue;
      fields[field++] += value & 1 ? -(value >>> 1) : value >>> 1;
      value = shift = 0;
      continue;
    }
    let offset = lineStart + fields[0];
    while (source[offset] === " " || source[offset] === "\t") offset++;
    if (field >= 4) tokens.add(offset, fields[1], fields[2] + 1);
    field = 0;
    if (character === ";") {
      if (!lineEnd.test(source)) break;
      lineStart = lineEnd.lastIndex;
      fields[0] = 0;
    }
  }
  return tokens;
}

module.exports = { mappedTokens, plainTokens };
