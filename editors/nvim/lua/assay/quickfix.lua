-- Hunks and failures in the quickfix list, which follows the state while it is the current list.
local messages = require("assay.messages")
local places = require("assay.places")
local state = require("assay.state")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

local function hunk_item(entry)
  local hunk = entry.hunk
  local notes = vim.tbl_map(function(chunk)
    return chunk[1]
  end, wording.notes(hunk, entry.task, true))
  if hunk.kind == "edit" then
    local old, new = wording.sides(hunk)
    table.insert(notes, 1, ("+%d -%d"):format(#new, #old))
    table.insert(notes, text.clip(new[1] or old[1] or "", 80))
  end
  local buffer = places.buffer(hunk)
  return {
    bufnr = buffer,
    module = text.one_line(hunk.path),
    lnum = places.line(buffer, hunk),
    text = table.concat(notes, " · "),
  }
end

local function add_failures(items, verdict, prefix)
  for _, check in ipairs(verdict and verdict.checks or {}) do
    for _, failure in ipairs(check.failures) do
      local words = ("%s%s: %s: %s"):format(prefix, check.name, failure.id, failure.message)
      table.insert(items, {
        bufnr = failure.uri and vim.uri_to_bufnr(failure.uri),
        lnum = failure.line,
        type = failure.preexisting and "W" or "E",
        text = text.one_line(words),
      })
    end
  end
  return items
end

local function failure_items()
  local source = state.checks_are_latest() and state.checks() or state.task() or {}
  return add_failures(add_failures({}, source.verdict, ""), source.files, "your files: ")
end

local function add_gaps(items)
  for _, found in ipairs((state.checks() or { hunks = {} }).hunks) do
    if found.missing_test and vim.uv.fs_stat(found.file) then
      local buffer = vim.fn.bufadd(found.file)
      table.insert(items, { bufnr = buffer, lnum = found.line, text = text.one_line(found.note) })
    end
  end
  return items
end

local function items_for(what)
  local items = what ~= "failures" and add_gaps(vim.tbl_map(hunk_item, state.hunks())) or {}
  return vim.list_extend(items, what ~= "hunks" and failure_items() or {})
end

local listed

--- `what` is "hunks", "failures", or "" for both.
function M.open(what)
  local items = items_for(what)
  if #items == 0 then
    return messages.reply(("There are no %s."):format(what ~= "" and what or "hunks or failures"))
  end
  vim.fn.setqflist({}, " ", { title = vim.trim("Assay " .. what), items = items })
  listed = { id = vim.fn.getqflist({ id = 0 }).id, what = what, items = items }
  vim.cmd("botright copen " .. math.min(#items + 1, 10))
end

function M.refresh()
  local list = vim.fn.getqflist({ id = 0, idx = 0 })
  if listed and listed.id == list.id then
    local items = items_for(listed.what)
    if not vim.deep_equal(items, listed.items) then
      listed.items = items
      vim.fn.setqflist({}, "r", { id = list.id, items = items, idx = math.min(list.idx, #items) })
    end
  end
end

return M
