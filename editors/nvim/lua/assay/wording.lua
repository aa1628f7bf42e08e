-- The words, marks and colours for parts of the state, shared by every display.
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

--- A task's label. Only a verdict on the draft as it is now gets a colour.
--- Its words on the user's own files are left to `files`, since those may deserve another.
function M.label(task)
  local verdict = task.verdict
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

--- What a hunk does to its file as a whole, if anything.
function M.operation(hunk, task)
  if hunk.kind == "move" then
    local target = vim.uri_to_fname(hunk.to)
    return "move to "
      .. text.one_line(vim.fs.relpath(vim.uri_to_fname(task.root), target) or target)
  end
  return ({ create = "new file", delete = "delete file" })[hunk.kind]
end

--- Chunks for all that the user should know before accepting a hunk.
function M.notes(hunk, task)
  local notes = {}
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
    vim.list_extend(notes, { M.label(task), M.files(task) })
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
