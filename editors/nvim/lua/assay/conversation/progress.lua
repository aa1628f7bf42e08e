-- How far a task has got: its plan's next step, and the drafts of its race.
local rows = require("assay.conversation.rows")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

--- The plan's own rows scroll away, so its next step stays below the history while the task runs.
function M.plan(task)
  local steps = task.outcome and {} or task.plan
  for number, step in ipairs(steps) do
    if not step.done then
      local place = ("○ Step %d of %d: "):format(number, #steps)
      return { { { place, "AssayMuted" }, { text.clip(step.text, 120) } } }
    end
  end
  return {}
end

function M.race(task)
  local block = { {}, rows.heading("Race") }
  for _, draft in ipairs(task.race) do
    local name = "Draft " .. draft.number
    local result = draft.won and "won" or (draft.outcome or ""):gsub("_", " ")
    local head = draft.outcome and wording.toned(draft.outcome, name .. ": " .. result)
      or { "● " .. name, "AssayRunning" }
    local facts = { text.count(draft.hunks, "hunk"), text.count(draft.attempts, "attempt") }
    facts[#facts + 1] = draft.chosen and not draft.won and "the best" or nil
    facts[#facts + 1] = draft.activity ~= "" and text.clip(draft.activity, 60) or nil
    local link = { draft.task and " open" or "", "AssayLink" }
    local said = { " · " .. table.concat(facts, " · "), "AssayMuted" }
    table.insert(block, { head, said, link, task = draft.task })
  end
  return block[3] and block or {}
end

return M
