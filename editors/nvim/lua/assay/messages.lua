-- What the plugin tells the user.
local text = require("assay.text")

local M = {}

local KEPT = 200

--- Recent messages in full, for `:Assay log`.
M.log = {}

--- Logs a message, and returns it without the prefix that the server gives its own.
local function record(message)
  message = message:gsub("^Assay: ", "")
  table.insert(M.log, os.date("%H:%M:%S ") .. message)
  if #M.log > KEPT then
    table.remove(M.log, 1)
  end
  return message
end

local function notify(message, level)
  -- Without a redraw, a second message stacks on the first and asks the user to press Enter.
  vim.cmd.redraw()
  vim.notify(message, level or vim.log.levels.INFO, { title = "Assay" })
end

--- In the input line, "-- INSERT --" would wipe a message out, so the conversation shows it.
local function remarked(message, level)
  local typing = vim.bo.filetype == "assay-input"
  if typing then
    require("assay.conversation").remark(message, level)
  end
  return typing
end

--- The answer to something that the user has just done, in full.
function M.reply(message, level)
  message = record(message)
  if not remarked(message, level) then
    notify("Assay: " .. text.one_line(message), level)
  end
end

--- News that may come while the user types. It fits one line, so it never waits for a key.
function M.news(message, level)
  message = record(message)
  if remarked(message, level) then
    return
  end
  local line, more = "Assay: " .. text.one_line(message), " (:Assay log)"
  if vim.api.nvim_strwidth(line) > vim.v.echospace then
    line = text.clip(line, vim.v.echospace - #more) .. more
  end
  notify(line, level)
end

return M
