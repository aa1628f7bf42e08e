-- Taking a task back to an earlier moment.
local client = require("assay.client")
local conversation = require("assay.conversation")
local input = require("assay.conversation.input")
local messages = require("assay.messages")
local state = require("assay.state")
local text = require("assay.text")
local transcript = require("assay.conversation.transcript")

local M = {}

local LABELS = { user = "Before: ", attempt = "", rewind = "Take back: " }

--- The message that is taken back goes to the input line, to be changed and sent again.
function M.to(task, seq)
  client.execute("assay.rewind", { task = task, seq = seq }, function(taken)
    state.choose(task)
    conversation.open()
    input.suggest(taken.text)
    conversation.follow()
  end)
end

function M.choose()
  local task = state.task()
  if not task then
    return messages.reply("There is no task to rewind.")
  end
  client.execute("assay.transcript", { task = task.id }, function(events)
    local points = vim
      .iter(transcript.in_force(events))
      :filter(function(event)
        return event.rewindable
      end)
      :rev()
      :totable()
    if #points == 0 then
      return messages.reply("This task has no moment to go back to.")
    end
    local function format_item(event)
      return (LABELS[event.kind] or "") .. text.clip(event.text, 70)
    end
    vim.ui.select(points, { prompt = "Rewind to:", format_item = format_item }, function(event)
      if event then
        M.to(task.id, event.seq)
      end
    end)
  end)
end

return M
