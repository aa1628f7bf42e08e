-- Starting, steering and resuming tasks.
local client = require("assay.client")
local config = require("assay.config")
local conversation = require("assay.conversation")
local messages = require("assay.messages")
local state = require("assay.state")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

--- An argument that names the user's file, and so its project.
function M.here(fields)
  return vim.tbl_extend("force", { uri = vim.uri_from_fname(state.here()) }, fields or {})
end

--- An argument that names the task which the user is dealing with.
function M.current(fields)
  local task = state.task()
  return vim.tbl_extend("force", task and { task = task.id } or M.here(), fields or {})
end

--- Sends a command that sets the agent or the checks to work.
function M.launch(command, argument)
  client.execute(command, argument)
  if config.options.open_plan then
    conversation.open()
  end
end

function M.with_words(words, prompt, action)
  if words ~= "" then
    return action(words)
  end
  vim.ui.input({ prompt = prompt }, function(typed)
    if typed and vim.trim(typed) ~= "" then
      action(typed)
    end
  end)
end

--- Adds a selection, which is its first and last line and its `uri`, to an argument.
local function about(selection, argument)
  if selection and selection.uri then
    argument.uri = selection.uri
    argument.range = {
      start = { line = selection[1] - 1, character = 0 },
      ["end"] = { line = selection[2], character = 0 },
    }
  end
  return argument
end

--- `how` may have `ask` or `race`.
function M.start(words, selection, how)
  local argument = about(selection, M.here(how))
  M.with_words(words, argument.ask and "Ask Assay: " or "Task for Assay: ", function(task)
    argument.task = task
    M.launch("assay.start", argument)
  end)
end

--- The words may begin with the number of drafts.
function M.race(words, selection)
  local drafts, rest = words:match("^(%d+)%f[%s%z]%s*(.*)$")
  M.start(rest or words, selection, { race = tonumber(drafts) or 3 })
end

--- An open question stays open, since it may have come while the user was typing.
function M.follow(words, selection)
  local argument = about(selection, M.current({ answer = false }))
  M.with_words(words, "Follow up: ", function(typed)
    argument.text = typed
    M.launch("assay.followUp", argument)
  end)
end

--- Calls `action` with one of `candidates`. Unless the screen makes plain which, the user is asked.
function M.with_one(candidates, prompt, action)
  local shown, in_sight = state.shown(), conversation.is_open()
  if #candidates == 1 and candidates[1] == (shown or candidates[1]) then
    return action(candidates[1])
  elseif in_sight and vim.list_contains(candidates, shown) then
    return action(shown)
  end
  local function format_item(task)
    return wording.name(task, 60) .. "  " .. wording.standing(task)[1]
  end
  vim.ui.select(candidates, { prompt = prompt, format_item = format_item }, function(task)
    if task then
      action(task)
    end
  end)
end

--- Calls `action` with the hunks of one task, among those of `entries`.
function M.with_hunks(entries, action)
  local by_task, candidates = {}, {}
  for _, entry in ipairs(entries) do
    if not by_task[entry.task] then
      by_task[entry.task] = {}
      table.insert(candidates, entry.task)
    end
    table.insert(by_task[entry.task], entry.hunk)
  end
  if #candidates < 2 then
    return action(by_task[candidates[1]] or {}, candidates[1])
  end
  M.with_one(candidates, "Which task's hunks?", function(task)
    action(by_task[task], task)
  end)
end

function M.cancel()
  local running = state.tasks(function(task)
    return state.is_running(task) or task.asking_opinion
  end)
  if #running == 0 then
    -- With no task named, the server stops a run of the checks.
    return client.execute("assay.cancel", M.here())
  end
  M.with_one(running, "Cancel which task?", function(task)
    client.execute("assay.cancel", { task = task.id })
  end)
end

--- Turns to the next task that is running or has hunks.
function M.switch()
  local shown = state.shown()
  local ring = state.tasks(function(task)
    return task == shown or state.is_open(task)
  end)
  local at = vim.iter(ipairs(ring)):find(function(_, task)
    return task == shown
  end)
  local following = ring[(at or 0) + 1] or ring[1]
  if not following or following == shown then
    return messages.reply("No other task is running or has hunks. :Assay tasks lists them all.")
  end
  state.choose(following.id)
  conversation.open()
end

local function describe(task)
  local live = not task.outcome and state.by_id(state.current.tasks)[task.task]
  return ("%s  %s  %s%s"):format(
    os.date("%b %d %H:%M", math.floor(task.created)),
    text.clip(task.objective, 60),
    (live and wording.standing(live) or wording.toned(task.standing))[1],
    task.pending > 0 and " · " .. text.count(task.pending, "hunk") or ""
  )
end

--- Calls `action` with an argument that names the task with this id, or one that the user chooses.
local function with_task(id, prompt, action)
  local argument = M.here()
  if id ~= "" then
    return action(M.here({ task = id }))
  end
  client.execute("assay.tasks", argument, function(past)
    if #past == 0 then
      return messages.reply("This project has no past tasks.")
    end
    vim.ui.select(past, { prompt = prompt, format_item = describe }, function(task)
      if task then
        action({ uri = argument.uri, task = task.task })
      end
    end)
  end)
end

function M.resume(id)
  with_task(id, "Resume which task?", function(argument)
    state.choose(argument.task)
    M.launch("assay.resume", argument)
  end)
end

--- Shows a task's conversation. Nothing runs.
function M.open(id)
  with_task(id, "Open which task?", function(argument)
    client.execute("assay.open", argument, function(opened)
      state.choose(opened.task)
      conversation.open()
    end)
  end)
end

return M
