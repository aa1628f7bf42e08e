"use strict";
const path = require("path");
const { fileURLToPath } = require("url");

// The path in a script's address. It is relative or empty if the script is no file.
function fileOf(url) {
  const bare = url.replace(/\?[^/\\]*$/, "");
  try {
    return path.normalize(bare.startsWith("file:") ? fileURLToPath(bare) : bare);
  } catch (_) {
    return "";
  }
}

// Whether a file may be the project's. vite bundles a project's configuration into node_modules.
function isOwn(file) {
  return path.isAbsolute(file) && !/[/\\](node_modules(?![/\\]\.vite-temp)|\.yarn|\.pnp\.[\w.]+)([/\\]|$)/.test(file);
}

function* upward(folder) {
  yield folder;
  if (path.dirname(folder) !== folder) yield* upward(path.dirname(folder));
}

module.exports = { fileOf, isOwn, upward };
