-- Each task's events, gathered into entries: a message, a tool call with its result, an attempt.
local client = require("assay.client")

local M = {}

--- By task: its `entries`, the `seq` of the last event in them, and those that came `early`.
local logs = {}

local SPOKEN = { text = true, thinking = true }

local function push(log, event)
  local entry = vim.tbl_extend("force", event, { output = "" })
  table.insert(log.entries, entry)
  return entry
end

--- An entry's `drawn` is its cached look.
local function change(entry, field, value)
  entry[field], entry.drawn = value, nil
end

--- What the checks printed belongs with their verdict.
local function take_output(log)
  local last, output = log.entries[#log.entries], ""
  if last and last.kind == "output" then
    return table.remove(log.entries).output
  elseif log.call then
    output = log.call.output
    change(log.call, "output", "")
  end
  return output
end

local function steps_of(checklist)
  return (checklist:gsub("%[[ xX]%]", ""))
end

local GATHER = {}

function GATHER.text(log, event, last)
  if last and last.kind == event.kind then
    change(last, "text", last.text .. event.text)
  else
    push(log, event)
  end
end

GATHER.thinking = GATHER.text

function GATHER.retry(log, event)
  while #log.entries > 0 and SPOKEN[log.entries[#log.entries].kind] do
    table.remove(log.entries)
  end
  push(log, event)
end

function GATHER.tool(log, event)
  log.call = push(log, event)
end

function GATHER.result(log, event)
  if log.call and log.call.tool.call == event.tool.call then
    log.call.tool = event.tool
    change(log.call, "result", event.text)
    log.call = nil
  end
end

function GATHER.output(log, event, last)
  local entry = log.call or last and last.kind == "output" and last or push(log, event)
  change(entry, "output", entry.output .. event.text)
end

--- Ticking a step off changes the plan where it stands.
function GATHER.plan(log, event)
  if log.plan and steps_of(log.plan.text) == steps_of(event.text) then
    change(log.plan, "text", event.text)
  else
    log.plan = push(log, event)
  end
end

function GATHER.user(log, event, last)
  local decides = event.text:find("^Yes%.") or event.text:find("^No%.")
  if decides and last and last.kind == "question" and not last.answer then
    change(last, "answer", event.text)
  else
    push(log, event)
  end
end

function GATHER.attempt(log, event)
  local output = take_output(log)
  push(log, event).output = output
end

--- The checks run again at each pause in typing, so only the latest run on each tree is kept.
function GATHER.rechecked(log, event)
  local output, entries = take_output(log), log.entries
  for index = #entries, 1, -1 do
    if entries[index].kind ~= "rechecked" then
      break
    elseif entries[index].text:match("^[^:]*") == event.text:match("^[^:]*") then
      table.remove(entries, index)
    end
  end
  push(log, event).output = output
end

--- The closing words may be the model's last message over again, or those of an earlier ending.
function GATHER.ended(log, event)
  local summary = vim.trim(event.verdict.summary)
  local said = vim.iter(log.entries):rfind(function(entry)
    return entry.kind == "text"
  end)
  if summary ~= "" and summary ~= log.summary and not (said and vim.trim(said.text) == summary) then
    push(log, { kind = "text", text = summary })
  end
  log.call, log.summary = nil, summary
  push(log, event)
end

local function log_of(task)
  logs[task] = logs[task] or { seq = 0, entries = {}, early = {} }
  return logs[task]
end

function M.add(event)
  local log = log_of(event.task)
  log.early[event.seq] = event.seq > log.seq and event or nil
  while log.early[log.seq + 1] do
    log.seq = log.seq + 1
    local gather = GATHER[log.early[log.seq].kind] or push
    gather(log, log.early[log.seq], log.entries[#log.entries])
    log.early[log.seq] = nil
  end
end

--- A task's entries so far, and its unanswered tool call. `on_more` follows a fetch of the rest.
function M.entries(task, on_more)
  local log = log_of(task)
  if (log.seq == 0 or next(log.early)) and log.asked_at ~= log.seq then
    log.asked_at = log.seq
    client.execute("assay.transcript", { task = task }, function(events)
      vim.iter(events):each(M.add)
      on_more()
    end)
  end
  return log.entries, log.call
end

function M.forget(task)
  logs[task] = nil
end

return M
