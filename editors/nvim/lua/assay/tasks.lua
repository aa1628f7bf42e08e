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
  return vim.tbl_extend("force", { task = task and task.id }, fields or {})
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

function M.start(words, selection, ask)
  local argument = about(selection, M.here({ ask = ask }))
  M.with_words(words, ask and "Ask Assay: " or "Task for Assay: ", function(task)
    argument.task = task
    M.launch("assay.start", argument)
  end)
end

function M.follow(words, selection)
  local argument = about(selection, M.current())
  M.with_words(words, "Follow up: ", function(typed)
    argument.text = typed
    M.launch("assay.followUp", argument)
  end)
end

function M.cancel()
  local task = state.task()
  task = task and not task.outcome and task or state.running()
  -- With no task named, the server stops a run of the checks.
  client.execute("assay.cancel", { task = task and task.id })
end

local function describe(task)
  return ("%s  %s  %s%s"):format(
    os.date("%b %d %H:%M", math.floor(task.created)),
    text.clip(task.objective, 60),
    wording.toned(task.outcome or "unfinished")[1],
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
