-- Each task's events, gathered into entries: a message, a tool call with its result, an attempt.
local client = require("assay.client")

local M = {}

--- By task: its `events` so far, the `entries` made of them, and the events that came `early`.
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
  if event.continues then
    last = vim.iter(log.entries):rfind(function(entry)
      return entry.kind ~= "user"
    end)
  end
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

--- The closing words may be the model's last message over again.
function GATHER.ended(log, event)
  local summary = vim.trim(event.verdict.summary)
  local said = vim.iter(log.entries):rfind(function(entry)
    return entry.kind == "text" or entry.kind == "ended"
  end)
  if summary ~= "" and not (said and vim.trim(said.text) == summary) then
    push(log, { kind = "text", text = summary })
  end
  log.call = nil
  push(log, event)
end

local function log_of(task)
  logs[task] = logs[task] or { events = {}, entries = {}, early = {} }
  return logs[task]
end

--- A transcript's events, without those that a rewind has taken back.
function M.in_force(events)
  local kept, seq = {}, #events
  while seq > 0 do
    table.insert(kept, events[seq])
    seq = (events[seq].to or seq) - 1
  end
  return vim.iter(kept):rev():totable()
end

local function gather(log, event)
  (GATHER[event.kind] or push)(log, event, log.entries[#log.entries])
end

function M.add(event)
  local log = log_of(event.task)
  log.early[event.seq] = event.seq > #log.events and event or nil
  while log.early[#log.events + 1] do
    event = log.early[#log.events + 1]
    log.early[event.seq], log.events[event.seq] = nil, event
    if event.kind == "rewind" then
      log.entries, log.call, log.plan = {}, nil, nil
    end
    for _, each in ipairs(event.kind == "rewind" and M.in_force(log.events) or { event }) do
      gather(log, each)
    end
  end
end

--- A task's entries so far, and its unanswered tool call. `on_more` follows a fetch of the rest.
function M.entries(task, on_more)
  local log = log_of(task)
  if (#log.events == 0 or next(log.early)) and log.asked_at ~= #log.events then
    log.asked_at = #log.events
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
