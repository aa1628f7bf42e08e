-- `:Assay` and its completion.
local client = require("assay.client")
local documents = require("assay.documents")
local messages = require("assay.messages")
local plan_window = require("assay.plan_window")
local questions = require("assay.questions")
local quickfix = require("assay.quickfix")
local review = require("assay.review")
local tasks = require("assay.tasks")

local M = {}

--- Each takes the words after its name, and the first and last line of a range if one was given.
local SUBCOMMANDS = {
  start = function(words, lines)
    tasks.start(words, lines)
  end,
  ask = function(words, lines)
    tasks.start(words, lines, true)
  end,
  pass = function()
    tasks.launch("assay.start", tasks.here({ task = "Make the checks pass.", targets = { "*" } }))
  end,
  follow = tasks.follow,
  resume = tasks.resume,
  check = function()
    tasks.launch("assay.check", tasks.here())
  end,
  fix = function()
    tasks.launch("assay.fix", tasks.here())
  end,
  cancel = function()
    client.execute("assay.cancel", tasks.current())
  end,
  undo = function()
    client.execute("assay.undo", tasks.current())
  end,
  trust = function()
    client.execute("assay.trust", tasks.here())
  end,
  answer = questions.answer,

  next = function()
    review.jump(1)
  end,
  prev = function()
    review.jump(-1)
  end,
  accept = function(_, lines)
    review.accept(review.here(lines))
  end,
  ["accept-file"] = function()
    review.accept(review.in_file())
  end,
  ["accept-all"] = function()
    review.accept(review.in_task())
  end,
  reject = function(words, lines)
    review.reject(review.here(lines), words)
  end,
  ["reject-why"] = function(_, lines)
    review.reject_and_say_why(review.here(lines))
  end,
  ["reject-file"] = function(words)
    review.reject(review.in_file(), words)
  end,
  ["reject-all"] = function(words)
    review.reject(review.in_task(), words)
  end,

  plan = plan_window.toggle,
  quickfix = quickfix.open,
  diff = documents.diff,
  show = function(what)
    documents.show(tasks.here(tasks.current({ what = what ~= "" and what or "report" })))
  end,
  log = documents.log,
  restart = client.restart,
}

local CHOICES =
  { show = { "diff", "output", "plan", "report" }, quickfix = { "failures", "hunks" } }
local TAKE_WORDS = { "start", "ask", "follow", "resume", "reject", "reject-file", "reject-all" }

local function complaint(name, words)
  if not SUBCOMMANDS[name] then
    return ("There is no subcommand `%s`. To give it a task, use :Assay start."):format(name)
  elseif words == "" or vim.list_contains(TAKE_WORDS, name) then
    return nil
  elseif not CHOICES[name] then
    return (":Assay %s takes no argument."):format(name)
  elseif not vim.list_contains(CHOICES[name], words) then
    return (":Assay %s takes one of: %s."):format(name, table.concat(CHOICES[name], ", "))
  end
end

function M.run(call)
  local name, words = vim.trim(call.args):match("^(%S*)%s*(.*)$")
  name = name ~= "" and name or "plan"
  local problem = complaint(name, words)
  if problem then
    return messages.reply(problem, vim.log.levels.WARN)
  end
  SUBCOMMANDS[name](words, call.range > 0 and { call.line1, call.line2 } or nil)
end

function M.complete(lead, line)
  local before = vim.trim(line:sub(1, #line - #lead):match("Ass?a?y?%s(.*)$") or "")
  local choices = vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, before == "" and vim.tbl_keys(SUBCOMMANDS) or CHOICES[before] or {})
  table.sort(choices)
  return choices
end

return M
