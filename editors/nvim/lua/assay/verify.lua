-- Judging the user's own changes.
local client = require("assay.client")
local messages = require("assay.messages")
local scratch = require("assay.scratch")
local wording = require("assay.wording")

local M = {}

--- The report takes no focus, since the user may have gone on typing.
local function show_report(page, argument, result)
  local needs_agreement, passed = result.needs_agreement, result.outcome == "passed"
  local buffer = scratch.buffer("show/change", page.text, "markdown")
  local window = scratch.open(buffer, true)
  vim.wo[window][0].winbar = needs_agreement and "%=ga allow the changes to tests · q close "
    or passed and "%=:Assay opinion gets a second opinion · q close "
    or ""
  -- The outcome and its reason come last.
  vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
  local function allow()
    if needs_agreement then
      vim.cmd.close()
      M.run(vim.tbl_extend("force", argument, { allow_test_changes = true }))
    end
  end
  local description = "Assay: verify again, and allow the changes to tests"
  vim.keymap.set("n", "ga", allow, { buffer = buffer, nowait = true, desc = description })
end

--- Takes the argument of `assay.verify`.
function M.run(argument)
  client.execute("assay.verify", argument, function(result)
    messages.news(("Your changes: %s. %s"):format(wording.toned(result.outcome)[1], result.reason))
    local report = { what = "change", uri = argument.uri, open = false }
    client.execute("assay.show", report, function(page)
      show_report(page, argument, result)
    end, function() end) -- There is no report once the text has changed again.
  end)
end

return M
