-- A second opinion on a task or on the user's verified changes: asking for it, and acting on it.
local client = require("assay.client")
local conversation = require("assay.conversation")
local documents = require("assay.documents")
local messages = require("assay.messages")
local state = require("assay.state")
local tasks = require("assay.tasks")

local M = {}

--- The task, or the verified change, that the user dealt with last.
local function subject()
  return state.checks_are_latest() and state.checks() or state.task() or {}
end

local function send(owner, fields, on_result)
  local argument = vim.tbl_extend("force", tasks.here({ task = owner.id }), fields)
  client.execute("assay.secondOpinion", argument, on_result)
end

--- `words` say what the user's own change is for. A task has its own.
function M.ask(words, owner)
  owner = owner or subject()
  local function ask(task)
    send(owner, { text = task }, function(opinion)
      if not conversation.is_open() then
        messages.news(("Second opinion: %s. %s"):format(opinion.status, opinion.reason))
      end
    end)
    conversation.open()
  end
  if owner.id then
    ask(words)
  elseif vim.list_contains(owner.opinion_actions or {}, "ask") or owner.second_opinion then
    tasks.with_words(words, "What is your change meant to do? ", ask)
  else
    messages.reply("A second opinion is for a task, or for changes that :Assay verify has passed.")
  end
end

--- A subcommand for the `action` "send", "keep" or "dismiss", or one that shows the tests.
function M.subcommand(action)
  return function(_, _, owner)
    owner = owner or subject()
    if action == "show" then
      return documents.show(tasks.here({ what = "opinion", task = owner.id }))
    end
    send(owner, { action = action })
  end
end

return M
