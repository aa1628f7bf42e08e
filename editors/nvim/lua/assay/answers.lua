-- The ways to answer each kind of question.
local client = require("assay.client")

local M = {}

local function choice(word, meaning, reply)
  return { word = word, meaning = meaning, reply = reply }
end

local YES, NO = { approve = true }, { approve = false }
local REFUSE = choice("no", "refuse; a reason may follow", NO)
local ISOLATED =
  choice("isolated", "run every isolated command here", { approve = true, isolated = true })
local CHOICES = {
  trust = { choice("yes", "trust these commands", YES), choice("no", "run nothing", NO) },
  plan = { choice("yes", "go ahead", YES), choice("edit", "change the plan first"), REFUSE },
  step = { choice("yes", "go ahead", YES), REFUSE },
  command = {
    choice("yes", "run it once; `yes: NOTE` adds a note", YES),
    choice("always", "run it, and do not ask again", { approve = true, remember = true }),
    REFUSE,
  },
  ask = { choice("skip", "let the agent choose", YES) },
}

function M.choices(question)
  local choices = vim.list_slice(CHOICES[question.kind] or CHOICES.step)
  if question.isolated then
    table.insert(choices, #choices, ISOLATED)
  end
  return choices
end

function M.send(question, reply)
  client.execute("assay.answer", vim.tbl_extend("error", reply, { question = question.id }))
end

function M.give(question, chosen, feedback)
  if not chosen.reply then
    return require("assay.questions").answer()
  end
  M.send(question, vim.tbl_extend("error", chosen.reply, { feedback = feedback }))
end

--- Returns whether `words` were an answer. Only a choice by itself, or `yes:` and a note, approves,
--- since a question can come while the user is typing something else.
function M.give_typed(question, words)
  local said, is_ask = words:lower(), question.kind == "ask"
  local reason = not is_ask and words:match("^[Nn]o[%s,.:]+(.*)$")
  local note = not is_ask and words:match("^[Yy]es:%s*(.+)$")
  if note then
    M.send(question, { approve = true, feedback = note })
    return true
  end
  for _, each in ipairs(M.choices(question)) do
    if
      said == each.word
      or not is_ask and said == each.word:sub(1, 1)
      or reason and each.reply == NO
    then
      M.give(question, each, reason or nil)
      return true
    end
  end
  if is_ask then
    M.send(question, { approve = true, feedback = words })
  end
  return is_ask
end

return M
