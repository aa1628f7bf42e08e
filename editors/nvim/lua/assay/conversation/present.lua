-- How things stand now, as the blocks below the history: changes, verdicts, cost and a question.
local answers = require("assay.answers")
local opinion = require("assay.conversation.opinion")
local progress = require("assay.conversation.progress")
local rows = require("assay.conversation.rows")
local sandbox = require("assay.sandbox")
local state = require("assay.state")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

local DIFF_LINES = 40
local HUNKS_OF_A_FILE = 50
local ALWAYS_TOLD = { model = true, agent = true, checks = true }

local offer = rows.offer

local function add_side(block, hunk, lines, sign, group)
  local unrun = group == "AssayAdd" and not hunk.apart and wording.unrun(hunk) or {}
  for index, line in ipairs(vim.list_slice(lines, 1, DIFF_LINES)) do
    local margin = { unrun[index] and " " .. wording.BAR or "  ", "AssayUncovered" }
    local signed, code = { sign, group .. "Sign" }, { text.visible(line) }
    table.insert(block, { margin, signed, code, hunks = { hunk }, line = group })
  end
  if #lines > DIFF_LINES then
    local more = "  … " .. text.count(#lines - DIFF_LINES, "more line")
    table.insert(block, { { more, "AssayMuted" }, hunks = { hunk } })
  end
end

--- The old and new lines of each hunk, by its id. Moving a hunk leaves them as they are.
local sides = setmetatable({}, { __mode = "v" })

local function file_block(task, hunks)
  local block, added, removed = { {}, fold = task.id .. hunks[1].path }, 0, 0
  local operation, flagged, stale
  for index, hunk in ipairs(hunks) do
    sides[hunk.id] = sides[hunk.id] or { wording.sides(hunk) }
    local old, new = unpack(sides[hunk.id])
    added, removed = added + #new, removed + #old
    operation = operation or wording.operation(hunk, task)
    flagged, stale = flagged or hunk.flagged, stale or hunk.status == "stale"
    if index <= HUNKS_OF_A_FILE then
      local place = { "  line " .. hunk.range.start.line + 1, "AssayMuted" }
      table.insert(block, { place, hunks = { hunk } })
      add_side(block, hunk, old, "- ", "AssayDelete")
      add_side(block, hunk, new, "+ ", "AssayAdd")
    end
  end
  if #hunks > HUNKS_OF_A_FILE then
    table.insert(block, offer("quickfix", ("list all %d hunks"):format(#hunks)))
  end
  local folder, name = hunks[1].path:match("^(.-)([^/]*)$")
  block[1] = {
    { "• ", "AssayMuted" },
    { text.one_line(name), "AssayLink" },
    { folder ~= "" and " " .. text.one_line(folder) or "", "AssayMuted" },
    { added > 0 and " +" .. added or "", "AssayAddSign" },
    { removed > 0 and " -" .. removed or "", "AssayDeleteSign" },
    { operation and " " .. operation or "", "AssayMuted" },
    { (flagged and " ! tests" or "") .. (stale and " ! stale" or ""), "AssayWarning" },
    hunks = hunks,
  }
  return block
end

--- It stays in sight while the file's hunks are folded.
local function evidence_block(hunks)
  local block = {}
  for _, hunk in ipairs(hunks) do
    for index, chunk in ipairs(wording.evidence(hunk)) do
      local place = index == 1 and #hunks > 1 and " (line " .. hunk.range.start.line + 1 .. ")"
        or ""
      table.insert(block, { { "  " }, chunk, { place, "AssayMuted" }, hunks = { hunk } })
    end
    if hunk.missing_test then
      local row = offer("write-test", "write the missing test")
      table.insert(row, 1, { "  " })
      row.hunks, block[#block + 1] = { hunk }, row
    end
  end
  return block
end

--- By task. The server's state holds a new table for a task only when that has changed.
local file_blocks = setmetatable({}, { __mode = "k" })

local function files(task)
  if not file_blocks[task] then
    local groups = {}
    for index, hunk in ipairs(task.hunks) do
      if index == 1 or task.hunks[index - 1].path ~= hunk.path then
        table.insert(groups, {})
      end
      table.insert(groups[#groups], hunk)
    end
    file_blocks[task] = {}
    for _, hunks in ipairs(groups) do
      vim.list_extend(file_blocks[task], { file_block(task, hunks), evidence_block(hunks) })
    end
  end
  return file_blocks[task]
end

local function add_changes(blocks, task, last)
  local heading = rows.heading("Changes")
  heading.hunks = task.hunks
  table.insert(blocks, { {}, heading })
  vim.list_extend(blocks, files(task))
  local block = {}
  if task.weighing then
    table.insert(block, { { "• Finding which tests need each hunk…", "AssayMuted" } })
  end
  if task.accepted > 0 then
    table.insert(
      block,
      { { "• " .. text.count(task.accepted, "hunk") .. " accepted", "AssayMuted" } }
    )
  end
  local just_said = last.kind == "ended"
    and (last.verdict.standing or last.verdict.status):gsub("_", " ") == task.label
  if not just_said then
    table.insert(block, { wording.label(task) })
  end
  local verdict = task.verdict
  for _, warning in ipairs(verdict and verdict.warnings or {}) do
    vim.list_extend(block, rows.marked("•", warning, "AssayMuted"))
  end
  if last.kind == "rechecked" and verdict and not verdict.stale and verdict.status ~= "passed" then
    rows.add_checks(rows.add_text(block, verdict.reason), verdict, true)
  end
  if task.files then
    table.insert(block, { wording.files(task) })
    rows.add_checks(block, task.files, true)
  end
  if task.outcome then
    table.insert(block, {})
    if task.needs_agreement then
      table.insert(block, offer("agree", "read the changes to tests"))
    end
    if #task.hunks > 0 then
      if (not verdict or verdict.stale) and not task.checking then
        table.insert(block, offer("check", "test the draft as it is now"))
      end
      table.insert(block, offer("next", "review each hunk in its file"))
      table.insert(block, offer("accept-all", "take " .. text.count(#task.hunks, "hunk")))
    else
      table.insert(block, offer("undo", "take the change back out"))
    end
  end
  table.insert(blocks, block)
end

--- An offer to allow each thing that the sandbox denied.
local function remedies(verdict)
  return vim.tbl_map(function(check)
    return offer("allow", text.one_line(check.denial.action))
  end, sandbox.denied(verdict))
end

--- Whether the history ends as the task now stands. A restart or a rewind can change that.
local function is_told(task, last)
  if last.kind == "ended" and task.outcome == "error" then
    return last.verdict.reason == task.reason
  end
  return task.standing ~= "rejected" and (last.verdict ~= nil or last.kind == "output")
end

local function add_task(blocks, task, last, live)
  if not task.outcome and not live then
    local streams = last and ({ text = "Writing", thinking = "Thinking" })[last.kind]
    local doing = streams or task.activity ~= "" and task.activity or task.phase
    table.insert(blocks, { {}, { { "● " .. text.clip(doing, 120), "AssayRunning" } } })
  elseif task.outcome and last and not is_told(task, last) then
    local reason = task.standing ~= "rejected" and task.reason or ""
    table.insert(blocks, rows.add_text({ {}, { wording.standing(task) } }, reason))
  end
  vim.list_extend(blocks, { progress.plan(task), rows.add_remedies({}, task.remedies) })
  table.insert(blocks, task.outcome and remedies(task.verdict) or {})
  table.insert(blocks, rows.artifacts(task.verdict, task.id))
  table.insert(blocks, progress.race(task))
  if #task.hunks > 0 or task.accepted > 0 then
    add_changes(blocks, task, last or {})
    table.insert(blocks, task.outcome and opinion.block(task) or {})
  end
  table.insert(
    blocks,
    { task.can_unreject and offer("unreject", "bring back what you rejected") or nil }
  )
end

local function question_block(question)
  local block = vim.list_extend({ {} }, rows.marked("?", question.title, "AssayWarning"))
  table.insert(rows.add_text(block, question.detail), {})
  for _, choice in ipairs(answers.choices(question)) do
    local word = { ("%-10s"):format(choice.word), "AssayKey" }
    table.insert(
      block,
      { word, { choice.meaning, "AssayMuted" }, question = question, choice = choice }
    )
  end
  return block
end

local function other_tasks(shown)
  local block = { {}, rows.heading("Other tasks") }
  for _, task in ipairs(state.current.tasks) do
    if task ~= shown and state.is_open(task) then
      local title = { " " .. wording.name(task, 60) }
      local place = state.place()
      local folder = place
        and place.root ~= task.root
        and vim.fs.basename(vim.uri_to_fname(task.root))
      local where = { folder and " in " .. text.one_line(folder) or "", "AssayMuted" }
      table.insert(block, { wording.standing(task), title, where, task = task.id })
    end
  end
  local more = #((state.place() or {}).more_tasks or {})
  block[#block + 1] = more > 0 and offer("tasks", more .. " more with hunks") or nil
  table.insert(block, offer("switch", "turn to the next one"))
  return block[4] and block or {}
end

function M.remark(message, level)
  local serious = level and level >= vim.log.levels.WARN
  local block = rows.marked(serious and "!" or "•", message, serious and "AssayWarning" or nil)
  return vim.list_extend({ {} }, block)
end

--- `findings` are those of `assay.doctor`. Trust is left out, since a task asks for it.
function M.welcome(findings)
  local block = {
    {},
    { { "Say what you want done. Assay edits a draft and runs your checks on it." } },
    { { "Your files change only when you accept.", "AssayMuted" } },
    {},
    { { ("%-13s"):format("@file"), "AssayKey" }, { "send a file or an image", "AssayMuted" } },
    offer("ask", "ask, and change nothing"),
    offer("pass", "make the checks pass"),
    offer("verify", "judge your own changes"),
    offer("tasks", "open an earlier task"),
    {},
  }
  for _, finding in ipairs(findings or {}) do
    local subject, ok = finding.subject, finding.ok
    if subject == "agent" and ok == nil then
      vim.list_extend(block, rows.marked("•", finding.text, "AssayMuted"))
      table.insert(block, offer("agent", "give tasks to it"))
    elseif subject ~= "trust" and (ok == false or ALWAYS_TOLD[subject]) then
      local words = subject .. ": " .. finding.text
      vim.list_extend(
        block,
        rows.marked(ok and "•" or "✗", words, ok and "AssayMuted" or "AssayFailed")
      )
      rows.add_remedies(block, ok == false and finding.remedies or {})
    end
  end
  return block
end

--- `last` is the history's last entry, and `live` says that the history shows what is under way.
function M.blocks(task, question, last, live)
  local blocks, run = {}, state.checks()
  if task then
    add_task(blocks, task, last, live or question)
  end
  local standing = state.checks_are_latest() and wording.checks(run)
  if standing then
    local block = { {}, rows.heading("Checks on your files"), { standing } }
    if run.verdict then
      local offers = remedies(run.verdict)
      local needs_reason = run.verdict.status == "unverified" or #offers > 0
      rows.add_text(block, needs_reason and run.verdict.reason or "")
      rows.add_remedies(vim.list_extend(rows.add_checks(block, run.verdict), offers), run.remedies)
    end
    vim.list_extend(blocks, { block, rows.artifacts(run.verdict, run.root), opinion.block(run) })
  end
  table.insert(blocks, other_tasks(task))
  table.insert(blocks, question and question_block(question) or {})
  return blocks
end

return M
