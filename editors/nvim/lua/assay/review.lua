-- Accepting, rejecting, commenting on and walking through hunks.
local client = require("assay.client")
local conversation = require("assay.conversation")
local inline = require("assay.inline")
local messages = require("assay.messages")
local places = require("assay.places")
local state = require("assay.state")
local tasks = require("assay.tasks")

local api = vim.api
local M = {}

local function hunks_of(entries)
  return vim.tbl_map(function(entry)
    return entry.hunk
  end, entries)
end

--- Of `hunks` in this buffer, those that touch a range of lines, or the one at the cursor.
local function touched(hunks, range)
  local buffer, cursor = api.nvim_get_current_buf(), vim.fn.line(".")
  local from, to = unpack(range or { cursor, cursor })
  local replacements, insertions, whole = {}, {}, {}
  for _, hunk in ipairs(hunks) do
    local first, last = inline.lines(buffer, hunk)
    if first <= to and from <= last then
      local kind = hunk.kind ~= "edit" and whole or hunk.old == "" and insertions or replacements
      table.insert(kind, hunk)
    end
  end
  if not range then
    return { replacements[1] or insertions[1] or whole[1] }
  end
  local edits = vim.list_extend(replacements, insertions)
  return #edits > 0 and edits or whole
end

--- These three call `action` with hunks of one task, and with `words`.
function M.here(range, action, words)
  local listed = conversation.hunks_here()
  if listed then
    return action(listed, words)
  end
  local entries = vim.tbl_filter(function(entry)
    return touched({ entry.hunk }, range)[1]
  end, state.hunks_in(0))
  tasks.with_hunks(entries, function(hunks)
    action(touched(hunks, range), words)
  end)
end

function M.in_file(action, words)
  tasks.with_hunks(state.hunks_in(0), function(hunks)
    action(hunks, words)
  end)
end

function M.in_task(action, words)
  local candidates = state.tasks(state.has_hunks)
  if #candidates == 0 then
    return action({}, words)
  end
  tasks.with_one(candidates, "Which task's hunks?", function(task)
    action(task.hunks, words)
  end)
end

local function ids(hunks)
  if #hunks == 0 then
    local elsewhere = #state.hunks() > 0
    messages.reply(elsewhere and "No hunk here. :Assay next goes to one." or "Nothing to review.")
    return nil
  end
  return vim.tbl_map(function(hunk)
    return hunk.id
  end, hunks)
end

function M.accept(hunks)
  local pending = vim.tbl_filter(function(hunk)
    return hunk.status == "pending"
  end, hunks)
  -- With none pending, the server's refusal says why.
  local chosen = ids(#pending > 0 and pending or hunks)
  if chosen then
    client.execute("assay.accept", { hunks = chosen })
  end
end

function M.reject(hunks, reason)
  local chosen = ids(hunks)
  if chosen then
    client.execute("assay.reject", { hunks = chosen, feedback = reason ~= "" and reason or nil })
  end
end

function M.reject_and_say_why(hunks)
  if ids(hunks) then
    vim.ui.input({ prompt = "Reject because: " }, function(reason)
      if reason then
        M.reject(hunks, vim.trim(reason))
      end
    end)
  end
end

function M.comment(hunks, words)
  local chosen = ids(hunks)
  if chosen then
    tasks.with_words(words, "Comment: ", function(typed)
      tasks.launch("assay.comment", { hunks = chosen, text = typed })
    end)
  end
end

--- Asks for the test that one of these hunks lacks, or else the user's own change at the cursor.
function M.write_test(hunks)
  local function lacks_test(each)
    return each.missing_test
  end
  local hunk, cursor = vim.iter(hunks):find(lacks_test), vim.fn.line(".")
  local own = vim.iter(state.findings_in(0)):rfind(function(found)
    return found.line <= cursor
  end)
  if hunk then
    M.comment({ hunk }, hunk.missing_test)
  elseif own and lacks_test(own) and #hunks == 0 then
    tasks.start(own.missing_test)
  else
    messages.reply("Assay has found no missing test here.")
  end
end

--- Goes to the next hunk (`step` 1) or the previous one (-1), across files and round the ends.
function M.jump(step)
  local hunks = hunks_of(state.hunks())
  if not ids(hunks) then
    return
  end
  local buffer, file, cursor = api.nvim_get_current_buf(), state.file(0) or "", vim.fn.line(".")
  local order = step > 0 and hunks or vim.iter(hunks):rev():totable()
  local apart, passed = vim.b.assay_hunk, false
  places.go_to_hunk(vim.iter(order):find(function(hunk)
    if apart then
      passed = passed or hunk.id == apart
      return passed and hunk.id ~= apart
    end
    if hunk.file ~= file then
      return (hunk.file > file) == (step > 0)
    end
    return (places.line(buffer, hunk) - cursor) * step > 0
  end) or order[1])
end

return M
