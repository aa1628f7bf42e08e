-- The words, marks and colours for parts of the state, shared by every display.
local state = require("assay.state")
local text = require("assay.text")

local M = {}

local TONES = {
  passed = { "✓", "AssayPassed" },
  answered = { "✓", "AssayPassed" },
  failed = { "✗", "AssayFailed" },
  timeout = { "✗", "AssayFailed" },
  error = { "✗", "AssayFailed" },
  exhausted = { "✗", "AssayFailed" },
  no_new_failures = { "!", "AssayWarning" },
  unverified = { "!", "AssayWarning" },
}

--- A `{ text, highlight }` chunk that says `words`, marked as an outcome or a status deserves.
function M.toned(status, words)
  local tone = TONES[status] or { "○", "AssayMuted" }
  return { tone[1] .. " " .. text.one_line(words or status:gsub("_", " ")), tone[2] }
end

--- Enough to tell a task from the others.
function M.name(task, width)
  local name = text.clip(task.objective, width or 32)
  local shared = state.has_rival(task, function(each)
    return text.clip(each.objective, width or 32) == name
  end)
  return shared and ("%s (%s)"):format(name, task.id) or name
end

--- A task's label. Only a verdict on the draft as it is now gets a colour.
--- Its words on the user's own files are left to `files`, since those may deserve another.
function M.label(task)
  local verdict = task.standing ~= "rejected" and task.verdict
  local words = task.label:gsub("; your files: .*", "")
  return M.toned(verdict and not verdict.stale and verdict.status or "untested", words)
end

--- The verdict of the user's own files, while those hold only part of the draft.
function M.files(task)
  local status = task.files and task.files.status
  return status and M.toned(status, "your files: " .. status:gsub("_", " "))
end

function M.spending(usage)
  local tokens = usage.input_tokens + usage.output_tokens
  if tokens == 0 then
    return ""
  end
  local words = tokens < 1000 and text.count(tokens, "token")
    or ("%.1fk tokens"):format(tokens / 1000)
  return words .. (usage.cost and (" · $%.2f"):format(usage.cost) or "")
end

--- Where a task stands: its phase while it runs, then its outcome.
function M.standing(task)
  if not task.outcome then
    return { "● " .. task.phase, "AssayRunning" }
  elseif task.standing ~= task.outcome then
    return M.toned(task.standing)
  elseif task.checking then
    return { "● checking", "AssayRunning" }
  elseif task.verdict and task.verdict.stale then
    return M.toned("stale", task.outcome:gsub("_", " ") .. " (stale)")
  end
  return M.toned(task.outcome)
end

--- Where a run of the checks on live text stands, if there was one.
function M.checks(run)
  if run and run.checking then
    return { "● checking", "AssayRunning" }
  elseif run and run.verdict then
    local words = run.verdict.status:gsub("_", " ")
    return run.verdict.stale and M.toned("stale", words .. " (stale)")
      or M.toned(run.verdict.status)
  end
end

--- The lines that a hunk removes and those that it adds, as the reviewer sees them.
function M.sides(hunk)
  if not hunk.apart then
    return text.lines(hunk.old), text.lines(hunk.new)
  end
  local sides = { ["-"] = {}, ["+"] = {} }
  for _, line in ipairs(text.lines(hunk.preview)) do
    table.insert(sides[line:sub(1, 1)] or {}, line:sub(2))
  end
  return sides["-"], sides["+"]
end

--- What a hunk does to its file as a whole, if anything.
function M.operation(hunk, task)
  if hunk.kind == "move" then
    local target = vim.uri_to_fname(hunk.to)
    return "move to "
      .. text.one_line(vim.fs.relpath(vim.uri_to_fname(task.root), target) or target)
  end
  local new = hunk.executable and "new executable file" or "new file"
  local mode = hunk.executable and "make executable" or "make not executable"
  return ({ create = new, delete = "delete file", mode = mode })[hunk.kind]
end

local TONE_STATUS = { good = "passed", warning = "unverified" }

--- A chunk for each sentence of a hunk's evidence: its standing, and then each gap.
function M.evidence(hunk)
  return vim.tbl_map(function(sentence)
    return M.toned(TONE_STATUS[sentence.tone] or "unknown", sentence.text)
  end, hunk.sentences or {})
end

--- The mark of a line that no test runs.
M.BAR = "▎"

--- The set of a hunk's new lines, from 1, that no test runs.
function M.unrun(hunk)
  local lines = {}
  for _, line in ipairs(hunk.support ~= "test" and hunk.uncovered or {}) do
    lines[line - hunk.line + 1] = true
  end
  return lines
end

--- Chunks for all that the user should know before accepting a hunk. What is true of the whole
--- draft is said only where `with_verdict` is set.
function M.notes(hunk, task, with_verdict)
  local notes = {}
  if state.has_rival(task, state.has_hunks) then
    local group = task == state.task() and "AssayYou" or "AssayMuted"
    table.insert(notes, { "“" .. M.name(task) .. "”", group })
  end
  local operation = M.operation(hunk, task)
  if operation then
    table.insert(notes, { operation, "AssayHeading" })
  end
  if hunk.status == "stale" then
    table.insert(notes, { "! stale: this text has changed", "AssayWarning" })
    table.insert(notes, { "change it back, or reject the hunk", "AssayMuted" })
  elseif hunk.status == "applying" then
    table.insert(notes, { "● applying", "AssayRunning" })
  else
    vim.list_extend(notes, with_verdict and { M.label(task), M.files(task) } or {})
    vim.list_extend(notes, M.evidence(hunk))
    if hunk.missing_test then
      table.insert(notes, { ":Assay write-test", "AssayMuted" })
    elseif with_verdict and task.weighing and not hunk.support then
      table.insert(notes, { "finding which tests need this…", "AssayMuted" })
    end
  end
  if hunk.flagged then
    table.insert(notes, { "! changes tests or how they run", "AssayWarning" })
    if task.needs_agreement then
      table.insert(notes, { ":Assay agree", "AssayMuted" })
    end
  end
  if hunk.kind == "edit" and hunk.old ~= "" and hunk.new ~= "" then
    local had, has = vim.endswith(hunk.old, "\n"), vim.endswith(hunk.new, "\n")
    if had ~= has then
      table.insert(notes, { (has and "adds" or "removes") .. " the final newline", "AssayMuted" })
    end
  end
  return notes
end

return M
