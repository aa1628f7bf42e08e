-- The statusline text. It is made of fixed words and numbers, so no `%` item can get into it.
local state = require("assay.state")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

function M.text()
  if #state.current.questions > 0 then
    return "Assay ? waiting for :Assay answer"
  end
  local task, hunks = state.task(), 0
  for _, each in ipairs(state.current.tasks) do
    hunks = hunks + #each.hunks
  end
  local standing = state.checks_are_latest() and wording.checks(state.checks())
    or task and wording.standing(task)
  if not standing then
    return ""
  end
  local parts = { "Assay " .. standing[1], hunks > 0 and text.count(hunks, "hunk") or nil }
  local files = task and wording.files(task)
  return table.concat(parts, " · ") .. (files and " · " .. files[1] or "")
end

return M
