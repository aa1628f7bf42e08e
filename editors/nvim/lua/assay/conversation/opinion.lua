-- A second opinion in the conversation: each disagreement as a failing test, and what to do next.
local rows = require("assay.conversation.rows")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

local STATUS = { agrees = "passed", disagrees = "unverified" }
local OFFERS = {
  ask = { "opinion", "have it tested from the task alone" },
  show = { "opinion-show", "read its tests" },
  send = { "opinion-send", "send it to the agent" },
  keep = { "opinion-keep", "keep its tests as hunks" },
  dismiss = { "opinion-dismiss", "dismiss it" },
}

local function found(opinion)
  local words = opinion.status == "unknown" and "No second opinion"
    or "The second opinion " .. opinion.status
  local status = opinion.stale and "stale" or STATUS[opinion.status]
  local block = { {}, { wording.toned(status, words) } }
  rows.add_text(block, opinion.reason)
  rows.add_text(block, opinion.stale and "The draft has changed since its tests ran." or "")
  for _, failure in ipairs(opinion.failures) do
    -- Its test is in no file of the user's, so the row leads to the page that has it.
    table.insert(block, { { "  ✗ ", "AssayFailed" }, { text.one_line(failure.id) } })
    table.insert(block, { { "    " .. text.clip(failure.message, 160), "AssayMuted" } })
    block[#block].command, block[#block - 1].command = "opinion-show", "opinion-show"
  end
  return block
end

--- `owner` is a task, or a run of the checks on the user's files.
function M.block(owner)
  local opinion, block, actions = owner.second_opinion, {}, owner.opinion_actions or {}
  if owner.asking_opinion then
    local doing = (owner.activity or "") ~= "" and owner.activity or "Asking for a second opinion"
    return { {}, { { "● " .. text.clip(doing, 120), "AssayRunning" } } }
  elseif opinion and opinion.kept then
    block = rows.marked("•", "You kept the tests of the second opinion.", "AssayMuted")
  elseif opinion and not opinion.dismissed then
    block = found(opinion)
    actions = opinion.diff ~= "" and { "show", unpack(actions) } or actions
  end
  for _, action in ipairs(actions) do
    table.insert(block, rows.offer(unpack(OFFERS[action])))
  end
  for _, row in ipairs(block) do
    row.owner = { id = owner.id, opinion_actions = owner.opinion_actions }
  end
  return block
end

return M
