-- Completes `@file` and `/subcommand` in the input line.
local client = require("assay.client")
local state = require("assay.state")

local M = {}

local OFFERED = 50

local files = {}

--- The word before the cursor, if it is one to complete.
function M.word()
  local before = vim.fn.getline("."):sub(1, vim.fn.col(".") - 1)
  return (" " .. before):match("%s(@%S*)$")
    or vim.fn.line(".") == 1 and before:match("^/%S*$")
    or nil
end

--- Fetches the names ahead of need, since an 'omnifunc' cannot wait for the server.
function M.list_files()
  local buffer = vim.api.nvim_get_current_buf()
  client.execute("assay.files", { uri = vim.uri_from_fname(state.here()) }, function(found)
    local changed = not vim.deep_equal(files, found.files)
    files = found.files
    local typing = vim.api.nvim_get_current_buf() == buffer and vim.fn.mode() == "i"
    if changed and typing and vim.fn.pumvisible() == 0 and (M.word() or ""):find("^@") then
      vim.api.nvim_feedkeys(vim.keycode("<C-x><C-o>"), "in", false)
    end
  end)
end

local function matches(mark, lead)
  if mark == "/" then
    return require("assay.command").complete(lead, "Assay " .. lead)
  end
  return lead == "" and vim.list_slice(files, 1, OFFERED)
    or vim.list_slice(vim.fn.matchfuzzy(files, lead), 1, OFFERED)
end

--- An 'omnifunc'.
function M.complete(finding_start, base)
  if finding_start == 1 then
    local word = M.word()
    return word and vim.fn.col(".") - 1 - #word or -3
  end
  local mark = base:sub(1, 1)
  local words = vim.tbl_map(function(name)
    return { word = mark .. name, equal = 1 }
  end, mark ~= "" and matches(mark, base:sub(2)) or {})
  return { words = words, refresh = "always" }
end

return M
