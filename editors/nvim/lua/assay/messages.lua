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

--- The answer to something that the user has just done, in full.
function M.reply(message, level)
  notify("Assay: " .. text.one_line(record(message)), level)
end

--- News that may come while the user types. It fits one line, so it never waits for a key.
function M.news(message, level)
  local line, more = "Assay: " .. text.one_line(record(message)), " (:Assay log)"
  if vim.api.nvim_strwidth(line) > vim.v.echospace then
    line = text.clip(line, vim.v.echospace - #more) .. more
  end
  notify(line, level)
end

return M
