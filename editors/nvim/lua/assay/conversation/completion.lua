-- Completes `@file`, `/subcommand` and `/skill` in the input line.
local client = require("assay.client")
local state = require("assay.state")
local text = require("assay.text")

local M = {}

local OFFERED = 50
local IMAGES = { png = true, jpg = true, jpeg = true, gif = true, webp = true }

local files, skills = {}, {}

--- The word before the cursor, if it is one to complete.
function M.word()
  local before = vim.fn.getline("."):sub(1, vim.fn.col(".") - 1)
  return (" " .. before):match("%s(@%S*)$")
    or vim.fn.line(".") == 1 and before:match("^/%S*$")
    or nil
end

--- Opens the menu, ahead of any keys that are waiting.
function M.open()
  vim.api.nvim_feedkeys(vim.keycode("<C-x><C-o>"), "in", false)
end

--- Fetches the names ahead of need, since an 'omnifunc' cannot wait for the server.
function M.list_names()
  local buffer, place = vim.api.nvim_get_current_buf(), { uri = vim.uri_from_fname(state.here()) }
  local function offer(mark, changed)
    local typing = vim.api.nvim_get_current_buf() == buffer and vim.fn.mode() == "i"
    if changed and typing and vim.fn.pumvisible() == 0 and (M.word() or ""):sub(1, 1) == mark then
      M.open()
    end
  end
  client.execute("assay.files", place, function(found)
    local changed = not vim.deep_equal(files, found.files)
    files = found.files
    offer("@", changed)
  end)
  -- The request for the files reports whatever is amiss.
  client.execute("assay.skills", place, function(found)
    local changed = not vim.deep_equal(skills, found)
    skills = found
    offer("/", changed)
  end, function() end)
end

--- Calls `action` with whether a skill has this name. The list may be out of date, so it asks.
function M.with_is_skill(name, action)
  client.execute("assay.skills", { uri = vim.uri_from_fname(state.here()) }, function(found)
    action(vim.iter(found):any(function(skill)
      return skill.name == name
    end))
  end)
end

local function item(mark, name, menu)
  return { word = mark .. name, menu = menu, equal = 1 }
end

--- Skills come first. One that has a subcommand's name is started with `/start /name`.
local function commands(lead)
  local command, items = require("assay.command"), {}
  for _, skill in ipairs(skills) do
    if vim.startswith(skill.name, lead) then
      local name = (command.exists(skill.name) and "start /" or "") .. text.one_line(skill.name)
      table.insert(items, item("/", name, text.clip(skill.description, 40)))
    end
  end
  for _, name in ipairs(command.complete(lead, "Assay " .. lead)) do
    table.insert(items, item("/", name))
  end
  return items
end

local function mentions(lead)
  local found = lead == "" and files or vim.fn.matchfuzzy(files, lead)
  return vim.tbl_map(function(path)
    local is_image = IMAGES[path:lower():match("%.(%a+)$")]
    return item("@", path, is_image and "image")
  end, vim.list_slice(found, 1, OFFERED))
end

--- An 'omnifunc'.
function M.complete(finding_start, base)
  if finding_start == 1 then
    local word = M.word()
    return word and vim.fn.col(".") - 1 - #word or -3
  end
  local matches = ({ ["/"] = commands, ["@"] = mentions })[base:sub(1, 1)]
  return { words = matches and matches(base:sub(2)) or {}, refresh = "always" }
end

return M
