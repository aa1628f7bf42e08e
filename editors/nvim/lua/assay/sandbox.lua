-- Allowing a check what the sandbox denied it.
local client = require("assay.client")
local messages = require("assay.messages")
local state = require("assay.state")

local M = {}

--- The checks of a verdict whose denial has a remedy.
function M.denied(verdict)
  return vim.tbl_filter(function(check)
    return check.denial and check.denial.action
  end, verdict and verdict.checks or {})
end

--- The user picks the remedy by its words, so nothing is allowed unseen.
function M.allow()
  local task, run = state.shown(), state.checks()
  local checks, owner = M.denied(task and task.verdict), { task = task and task.id }
  if #checks == 0 then
    checks, owner = M.denied(run and run.verdict), { uri = run and run.root }
  end
  if #checks == 0 then
    return messages.reply("The sandbox has denied the checks nothing that can be allowed.")
  end
  local function title(check)
    return check.denial.action
  end
  local options = { prompt = "Assay: change the project's settings?", format_item = title }
  vim.ui.select(checks, options, function(check)
    if check then
      local argument = { check = check.name, value = check.denial.value }
      client.execute("assay.allow", vim.tbl_extend("force", owner, argument))
    end
  end)
end

return M
