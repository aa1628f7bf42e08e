-- The statusline text. It is made of fixed words and numbers, so no `%` item can get into it.
local state = require("assay.state")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

function M.text()
  if #state.current.questions > 0 then
    return "Assay ? waiting for :Assay answer"
  end
  local task = state.task()
  local hunks = task and #task.hunks or 0
  local others = vim.tbl_filter(function(each)
    return each ~= task and state.is_open(each)
  end, state.current.tasks)
  local standing = state.checks_are_latest() and wording.checks(state.checks())
    or task and wording.standing(task)
  if (state.place() or {}).problem then
    return "Assay ✗ bad setting · :Assay remedy"
  elseif not standing then
    return #others > 0 and "Assay: " .. text.count(#others, "task") .. " elsewhere" or ""
  end
  local parts = { "Assay " .. standing[1], hunks > 0 and text.count(hunks, "hunk") or nil }
  local files = task and wording.files(task)
  parts[#parts + 1] = files and files[1]
  parts[#parts + 1] = #others > 0 and text.count(#others, "other task") or nil
  return table.concat(parts, " · ")
end

return M
