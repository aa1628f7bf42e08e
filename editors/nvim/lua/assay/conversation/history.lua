-- What has been said and done in a task, as blocks.
local markdown = require("assay.conversation.markdown")
local rows = require("assay.conversation.rows")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

local LIVE_LINES = 8
local NAMED_TESTS = 3
local CHECKING = "Running the checks"
local EVIDENCE = {
  red_to_green = "Red to green: something fails without this change and passes with it.",
  green_to_green = "Green to green: the checks cannot tell this change from no change.",
}
--- Other events say what these tools did, and their results are written for the model.
local TOLD_OTHERWISE = { set_plan = true, ask_user = true, finish = true }
local ENDINGS = {
  failed = { "✗", "AssayFailed" },
  refused = { "✗", "AssayWarning" },
  declined = { "✗", "AssayWarning" },
  stopped = { "○", "AssayMuted" },
}
local SPEAKERS = {
  user = { {}, rows.heading("You", "AssayYou") },
  assay = { {}, rows.heading("Assay") },
}

--- While it is `live`, the fold is open on the last few lines.
local function fold(entry, head, body, live)
  local block = rows.add_text({ head }, (body:gsub("%s+$", "")), "AssayMuted", "    ")
  if live then
    block = vim.list_extend({ head }, block, math.max(#block - LIVE_LINES + 1, 2))
  end
  block.fold, block.open = ("%s %d"):format(entry.task, entry.seq), live
  return block
end

local function step(words, live)
  return { { (live and "● " or "• ") .. words, live and "AssayRunning" or "AssayMuted" } }
end

local LOOKS = {}

function LOOKS.user(entry)
  return { rows.add_text({}, vim.trim(entry.text)) }
end

function LOOKS.text(entry)
  return { markdown.rows(entry.text) }
end

function LOOKS.thinking(entry)
  return { fold(entry, step("Thinking"), entry.text) }
end

function LOOKS.output(entry, live)
  return { fold(entry, step(CHECKING, live), entry.output, live) }
end

function LOOKS.tool(entry, live)
  local tool, title = entry.tool, text.one_line(entry.text)
  if TOLD_OTHERWISE[tool.name] and not tool.error then
    return entry.output ~= "" and LOOKS.output(entry, live) or {}
  end
  local ending = ENDINGS[tool.status or tool.error and "refused"]
  local head = ending and { { ending[1] .. " " .. title, ending[2] } } or step(title, live)
  if tool.uri and vim.endswith(title, " " .. tool.path) then
    head[1][1], head[2] = head[1][1]:sub(1, -#tool.path - 1), { tool.path, "AssayLink" }
  end
  local note = (tool.note or "") ~= "" and tool.note or ending and tool.status
  table.insert(head, { note and " · " .. text.one_line(note) or "", "AssayMuted" })
  head.file = tool.uri and { uri = tool.uri }
  local body = tool.status ~= "stopped" and entry.result or entry.output
  return { fold(entry, head, body, live) }
end

function LOOKS.plan(entry)
  local block = { { { "Plan", "AssayHeading" } } }
  for _, line in ipairs(text.lines(entry.text)) do
    local box, words = line:match("^%- %[(.)%] (.*)$")
    words = text.one_line(words or line)
    local done = { { "✓ ", "AssayMuted" }, { words, "AssayMuted" } }
    table.insert(block, box == "x" and done or { { "○ ", "AssayMuted" }, { words } })
  end
  return { block }
end

function LOOKS.attempt(entry)
  local verdict = entry.verdict
  local head = { wording.toned(verdict.status, (entry.text:match("^[^.]*"):gsub("_", " "))) }
  if #verdict.checks == 1 then
    head[2] = { " · " .. text.one_line(verdict.checks[1].summary), "AssayMuted" }
  end
  return { fold(entry, head, entry.output), rows.add_checks({}, verdict, true) }
end

--- It has no colour, since the verdict that holds now is shown below.
function LOOKS.rechecked(entry)
  return { fold(entry, step(text.one_line(entry.text)), entry.output) }
end

function LOOKS.question(entry)
  return { rows.add_text(rows.marked("?", entry.text), entry.answer or "", "AssayYou") }
end

function LOOKS.warning(entry)
  return { rows.marked("!", entry.text, "AssayWarning") }
end

LOOKS.retry = LOOKS.warning

function LOOKS.note(entry)
  return { rows.marked("•", entry.text, "AssayMuted") }
end

function LOOKS.rewind(entry)
  local block = rows.marked("•", entry.text, "AssayMuted")
  table.insert(block, { { "  gu", "AssayKey" }, { " here takes this back", "AssayMuted" } })
  return { block }
end

function LOOKS.ended(entry)
  local verdict = entry.verdict
  local block =
    rows.add_text({ { wording.toned(verdict.standing or verdict.status) } }, verdict.reason)
  rows.add_text(block, EVIDENCE[verdict.evidence] or "", "AssayMuted")
  local red = verdict.fails_without or {}
  if red[1] then
    local named = text.one_line(table.concat(red, ", ", 1, math.min(#red, NAMED_TESTS)))
    local more = #red > NAMED_TESTS and " and more" or ""
    rows.add_text(block, ("Fails without it: %s%s."):format(named, more), "AssayMuted")
  end
  return { block }
end

--- These take a line each, and a run of them needs no space between.
local COMPACT = { thinking = true, tool = true, output = true, rechecked = true }

--- `live` is the entry that is still under way, if any.
function M.blocks(entries, live)
  local blocks, speaker, previous = {}, nil, nil
  for _, entry in ipairs(entries) do
    if not entry.drawn or entry.drawn.live ~= (entry == live) then
      entry.drawn = LOOKS[entry.kind] and LOOKS[entry.kind](entry, entry == live) or {}
      entry.drawn.live = entry == live
      for _, row in ipairs(entry.rewindable and entry.drawn[1] or {}) do
        row.moment = { task = entry.task, seq = entry.seq }
      end
    end
    if entry.drawn[1] and entry.drawn[1][1] then
      local by = entry.kind == "user" and "user" or "assay"
      if by ~= speaker then
        table.insert(blocks, SPEAKERS[by])
      elseif not (COMPACT[entry.kind] and COMPACT[previous]) then
        table.insert(blocks, rows.GAP)
      end
      speaker, previous = by, entry.kind
      vim.list_extend(blocks, entry.drawn)
    end
  end
  return blocks
end

return M
