-- Starting, steering and resuming tasks.
local client = require("assay.client")
local config = require("assay.config")
local messages = require("assay.messages")
local plan_window = require("assay.plan_window")
local state = require("assay.state")
local text = require("assay.text")

local M = {}

--- An argument that names the user's file, and so its project.
function M.here(fields)
  return vim.tbl_extend("force", { uri = vim.uri_from_fname(state.here()) }, fields or {})
end

--- An argument that names the task which the plan window shows.
function M.current(fields)
  local task = state.task()
  return vim.tbl_extend("force", { task = task and task.id }, fields or {})
end

--- Sends a command that sets the agent or the checks to work.
function M.launch(command, argument)
  client.execute(command, argument)
  if config.options.open_plan then
    plan_window.open()
  end
end

local function with_words(words, prompt, action)
  if words ~= "" then
    return action(words)
  end
  vim.ui.input({ prompt = prompt }, function(typed)
    if typed and vim.trim(typed) ~= "" then
      action(typed)
    end
  end)
end

--- `lines` is the first and last line of a selection, if there is one.
function M.start(words, lines, ask)
  local argument = M.here({ ask = ask })
  if lines and vim.bo.buftype == "" then
    argument.range = {
      start = { line = lines[1] - 1, character = 0 },
      ["end"] = { line = lines[2], character = 0 },
    }
  end
  with_words(words, ask and "Ask Assay: " or "Task for Assay: ", function(task)
    argument.task = task
    M.launch("assay.start", argument)
  end)
end

function M.follow(words)
  local argument = M.current()
  with_words(words, "Follow up: ", function(typed)
    argument.text = typed
    M.launch("assay.followUp", argument)
  end)
end

--- Resumes the task with this id, or lets the user choose one.
function M.resume(id)
  local argument = M.here()
  local function resume(task)
    M.launch("assay.resume", vim.tbl_extend("force", argument, { task = task }))
  end
  if id ~= "" then
    return resume(id)
  end
  client.execute("assay.tasks", argument, function(past)
    if #past == 0 then
      return messages.reply("This project has no past tasks.")
    end
    vim.ui.select(past, {
      prompt = "Resume which task?",
      format_item = function(task)
        return ("%s  %s  %s"):format(
          task.task,
          task.outcome or "unfinished",
          text.clip(task.objective, 60)
        )
      end,
    }, function(task)
      if task then
        resume(task.task)
      end
    end)
  end)
end

return M
