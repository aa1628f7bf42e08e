-- What the plugin tells the user.
local text = require("assay.text")

local M = {}

local KEPT = 200

--- Recent messages in full, for `:Assay log`.
M.log = {}

function M.record(message)
  table.insert(M.log, os.date("%H:%M:%S ") .. message)
  if #M.log > KEPT then
    table.remove(M.log, 1)
  end
end

local function notify(message, level)
  -- Without a redraw, a second message stacks on the first and asks the user to press Enter.
  vim.cmd.redraw()
  vim.notify(message, level or vim.log.levels.INFO, { title = "Assay" })
end

--- The answer to something that the user has just done, in full.
function M.reply(message, level)
  M.record(message)
  notify("Assay: " .. table.concat(vim.tbl_map(text.visible, text.lines(message)), "\n"), level)
end

--- News that may come while the user types. It fits one line, so it never waits for a key.
function M.news(message, level)
  M.record(message)
  local line, more = "Assay: " .. text.one_line(message:gsub("^Assay: ", "")), " (:Assay log)"
  if vim.api.nvim_strwidth(line) > vim.v.echospace then
    line = text.clip(line, vim.v.echospace - #more) .. more
  end
  notify(line, level)
end

return M
