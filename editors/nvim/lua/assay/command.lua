-- `:Assay` and its completion.
local agents = require("assay.agents")
local client = require("assay.client")
local conversation = require("assay.conversation")
local documents = require("assay.documents")
local messages = require("assay.messages")
local opinion = require("assay.opinion")
local questions = require("assay.questions")
local quickfix = require("assay.quickfix")
local remedies = require("assay.remedies")
local review = require("assay.review")
local rewind = require("assay.rewind")
local sandbox = require("assay.sandbox")
local state = require("assay.state")
local tasks = require("assay.tasks")
local verify = require("assay.verify")

local M = {}

local function show(what)
  documents.show(tasks.here(tasks.current({ what = what ~= "" and what or "report" })))
end

--- Each takes the words after its name, and a range if one was given: its first and last line,
--- and the `uri` of its file. A row of the conversation may add the task or the run that it is of.
local SUBCOMMANDS = {
  chat = function(_, lines)
    conversation.chat(lines)
  end,
  new = function(words, lines)
    if words ~= "" then
      return tasks.start(words, lines)
    end
    state.choose(false)
    conversation.chat(lines)
  end,
  tasks = tasks.open,
  switch = tasks.switch,
  race = tasks.race,
  agent = agents.choose,
  model = agents.choose_model,
  remedy = remedies.choose,
  rewind = rewind.choose,
  start = function(words, lines)
    tasks.start(words, lines)
  end,
  ask = function(words, lines)
    tasks.start(words, lines, { ask = true })
  end,
  pass = function()
    tasks.launch("assay.start", tasks.here({ task = "Make the checks pass.", targets = { "*" } }))
  end,
  follow = tasks.follow,
  resume = tasks.resume,
  check = function()
    local task = state.shown()
    tasks.launch("assay.check", tasks.here({ task = task and task.id }))
  end,
  verify = function(base)
    verify.run(tasks.here({ base = base ~= "" and base or nil }))
  end,
  fix = function()
    tasks.launch("assay.fix", tasks.here())
  end,
  cancel = tasks.cancel,
  undo = function()
    client.execute("assay.undo", tasks.current())
  end,
  trust = function()
    client.execute("assay.trust", tasks.here())
  end,
  allow = sandbox.allow,
  answer = questions.answer,

  next = function()
    review.jump(1)
  end,
  prev = function()
    review.jump(-1)
  end,
  accept = function(_, lines)
    review.here(lines, review.accept)
  end,
  ["accept-file"] = function()
    review.in_file(review.accept)
  end,
  ["accept-all"] = function()
    review.in_task(review.accept)
  end,
  reject = function(words, lines)
    review.here(lines, review.reject, words)
  end,
  ["reject-why"] = function(_, lines)
    review.here(lines, review.reject_and_say_why)
  end,
  ["reject-file"] = function(words)
    review.in_file(review.reject, words)
  end,
  ["reject-all"] = function(words)
    review.in_task(review.reject, words)
  end,
  unreject = function()
    client.execute("assay.unreject", tasks.here())
  end,
  comment = function(words, lines)
    review.here(lines, review.comment, words)
  end,
  ["write-test"] = function(_, lines)
    review.here(lines, review.write_test)
  end,
  agree = function()
    show("tests")
  end,
  opinion = function(words, _, owner)
    opinion.ask(words, owner)
  end,
  ["opinion-show"] = opinion.subcommand("show"),
  ["opinion-send"] = opinion.subcommand("send"),
  ["opinion-keep"] = opinion.subcommand("keep"),
  ["opinion-dismiss"] = opinion.subcommand("dismiss"),

  plan = conversation.toggle,
  quickfix = quickfix.open,
  diff = function()
    tasks.with_hunks(state.hunks_in(0), documents.diff)
  end,
  show = show,
  log = documents.log,
  restart = client.restart,
}

local CHOICES = {
  show = { "change", "diff", "output", "plan", "report", "tests", "transcript" },
  quickfix = { "failures", "hunks" },
}
local TAKE_WORDS = vim.split(
  "new start ask race follow comment resume tasks verify agent model reject reject-file reject-all"
    .. " opinion",
  " "
)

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

--- Returns whether `name` is a subcommand that takes such words.
function M.perform(name, words, lines, owner)
  local problem = complaint(name, words)
  if problem then
    messages.reply(problem, vim.log.levels.WARN)
  else
    SUBCOMMANDS[name](words, lines, owner)
  end
  return not problem
end

function M.exists(name)
  return SUBCOMMANDS[name] ~= nil
end

function M.run(call)
  local name, words = vim.trim(call.args):match("^(%S*)%s*(.*)$")
  local uri = vim.bo.buftype == "" and state.file(0) and vim.uri_from_bufnr(0) or nil
  local lines = call.range > 0 and { call.line1, call.line2, uri = uri } or nil
  M.perform(name ~= "" and name or "plan", words, lines)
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
