-- The contents of the plan window. A row is a list of chunks, and may lead to a hunk or a failure.
local state = require("assay.state")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

local FAILURES_SHOWN = 5

local function section(rows, title, body)
  if #body > 0 then
    vim.list_extend(rows, { {}, { { title, "AssayHeading" } } })
    vim.list_extend(rows, body)
  end
end

local function paragraph(words, group)
  return vim.tbl_map(function(line)
    return { { text.visible(line), group } }
  end, text.lines(words or ""))
end

local function steps(task)
  return vim.tbl_map(function(step)
    local words = text.one_line(step.text)
    return step.done and { { "✓ ", "AssayPassed" }, { words, "AssayMuted" } }
      or { { "○ ", "AssayMuted" }, { words } }
  end, task.plan)
end

local function changes(task)
  local files = {}
  for _, hunk in ipairs(task.hunks) do
    if #files == 0 or files[#files].hunk.path ~= hunk.path then
      table.insert(files, { hunk = hunk, added = 0, removed = 0 })
    end
    local file = files[#files]
    file.added = file.added + #text.lines(hunk.new)
    file.removed = file.removed + #text.lines(hunk.old)
    file.operation = file.operation or wording.operation(hunk, task)
    file.flagged = file.flagged or hunk.flagged
    file.stale = file.stale or hunk.status == "stale"
  end
  local rows = vim.tbl_map(function(file)
    return {
      hunk = file.hunk,
      { text.one_line(file.hunk.path) },
      { file.added > 0 and " +" .. file.added or "", "AssayAddSign" },
      { file.removed > 0 and " -" .. file.removed or "", "AssayDeleteSign" },
      { file.operation and " " .. file.operation or "", "AssayMuted" },
      { (file.flagged and " ! tests" or "") .. (file.stale and " ! stale" or ""), "AssayWarning" },
    }
  end, files)
  if task.accepted > 0 then
    table.insert(rows, { { text.count(task.accepted, "hunk") .. " accepted", "AssayMuted" } })
  end
  return rows
end

local function checks(verdict)
  local rows = {}
  for _, check in ipairs(verdict and verdict.checks or {}) do
    table.insert(rows, {
      wording.toned(verdict.stale and "stale" or check.status, check.name),
      { " " .. text.one_line(check.summary or ""), "AssayMuted" },
    })
    for _, failure in ipairs(vim.list_slice(check.failures, 1, FAILURES_SHOWN)) do
      table.insert(rows, { failure = failure, { "  " .. text.one_line(failure.id) } })
      table.insert(
        rows,
        { failure = failure, { "    " .. text.clip(failure.message, 160), "AssayMuted" } }
      )
    end
    if #check.failures > FAILURES_SHOWN then
      table.insert(rows, { { "  More in :Assay quickfix failures", "AssayMuted" } })
    end
  end
  return rows
end

local function attempts(task)
  local rows = {}
  for number, attempt in ipairs(task.attempts) do
    rows[number] =
      { { number .. " ", "AssayMuted" }, wording.toned(attempt.status, attempt.summary) }
  end
  return rows
end

local function spending(usage)
  local tokens = usage.input_tokens + usage.output_tokens
  local words = tokens < 1000 and text.count(tokens, "token")
    or ("%.1fk tokens"):format(tokens / 1000)
  return words .. (usage.cost and (" · $%.2f"):format(usage.cost) or "")
end

local function task_rows(task)
  local rows =
    { { { text.clip(task.objective, 200), "AssayHeading" } }, { wording.standing(task) } }
  vim.list_extend(rows, paragraph(task.outcome and task.reason or task.activity, "AssayMuted"))
  section(rows, "Plan", steps(task))
  section(rows, "Changes", changes(task))
  section(rows, "Attempts", attempts(task))
  section(rows, "Checks", checks(task.verdict))
  section(
    rows,
    task.outcome == "answered" and "Answer" or "The model says",
    paragraph(task.summary)
  )
  return vim.list_extend(rows, { {}, { { spending(task.usage), "AssayMuted" } } })
end

function M.rows()
  local task, run = state.task(), state.checks()
  local rows = task and task_rows(task)
    or paragraph("No task. :Assay start gives one.", "AssayMuted")
  local standing = state.checks_are_latest() and wording.checks(run)
  if standing then
    section(rows, "Checks on your files", vim.list_extend({ { standing } }, checks(run.verdict)))
  end
  local others = {}
  for _, other in ipairs(state.current.tasks) do
    if other ~= task and (not other.outcome or #other.hunks > 0) then
      local title = { " " .. text.clip(other.objective, 60) }
      table.insert(others, { hunk = other.hunks[1], wording.standing(other), title })
    end
  end
  section(rows, "Other tasks", others)
  return rows
end

return M
