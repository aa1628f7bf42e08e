-- What the user can do about an error. The server sends each remedy as data.
local client = require("assay.client")
local config = require("assay.config")
local messages = require("assay.messages")
local places = require("assay.places")
local state = require("assay.state")

local M = {}

--- Those of the latest message that had any.
local latest = {}

function M.note(remedies)
  latest = remedies and remedies[1] and remedies or latest
end

local function perform(name)
  require("assay.command").perform(name, "")
end

local function open(remedy)
  places.go(vim.fn.bufadd(vim.uri_to_fname(remedy.uri)), remedy.line or 1)
end

--- The errored task is opened again first, so that the server can say that it may be resumed.
local function test_model(task)
  local here = { uri = vim.uri_from_fname(state.here()) }
  local function test()
    client.execute("assay.testModel", here, function(found)
      local said = found.ok and "The key works." or client.with_remedy(found)
      messages.news(said, not found.ok and vim.log.levels.WARN or nil)
      require("assay.conversation").refresh_findings()
    end)
  end
  if task then
    client.execute("assay.open", { uri = here.uri, task = task.id }, test, test)
  else
    test()
  end
end

local ACTIONS = { file = open, checks = open }

function ACTIONS.setting(remedy)
  local given = remedy.name and config.options.settings[remedy.name] ~= nil and config.source
  if given then
    places.go(vim.fn.bufadd(given), 1)
    vim.fn.search("\\V\\<" .. vim.fn.escape(remedy.name, "\\") .. "\\>", "cw")
  elseif remedy.uri and not (remedy.variable and vim.env[remedy.variable]) then
    open(remedy)
  else
    messages.reply(("Set %s where you start Neovim, and start it again."):format(remedy.variable))
  end
end

function ACTIONS.key(remedy)
  local key = vim.trim(vim.fn.inputsecret(remedy.variable .. ", until Neovim exits: "))
  if key ~= "" then
    local task = state.shown()
    client.environment[remedy.variable] = key
    client.restart()
    test_model(task)
  end
end

function ACTIONS.model()
  local choices = { { "Another model", "model" }, { "Another agent, with no API key", "agent" } }
  local function format_item(choice)
    return choice[1]
  end
  vim.ui.select(choices, { prompt = "Give tasks to:", format_item = format_item }, function(choice)
    if choice then
      perform(choice[2])
    end
  end)
end

function ACTIONS.trust()
  perform("trust")
end

function ACTIONS.doctor()
  vim.cmd.checkhealth("assay")
end

function ACTIONS.resume()
  local task = state.task()
  require("assay.tasks").resume(task and task.id or "")
end

--- Those of `remedies` that this plugin can carry out.
function M.known(remedies)
  return vim.tbl_filter(function(remedy)
    return ACTIONS[remedy.kind] ~= nil
  end, remedies or {})
end

function M.take(remedy)
  ACTIONS[remedy.kind](remedy)
end

--- Takes the remedy for what is wrong now, or asks which.
function M.choose()
  local place, task, run = state.place() or {}, state.task() or {}, state.checks() or {}
  local sources = { place.problem or {}, task, run, { remedies = latest } }
  local offered = vim
    .iter(sources)
    :map(function(source)
      return M.known(source.remedies)
    end)
    :find(next)
  if not offered then
    return messages.reply("Nothing needs a remedy.")
  elseif #offered == 1 then
    return M.take(offered[1])
  end
  local function format_item(remedy)
    return remedy.title
  end
  vim.ui.select(offered, { prompt = "Assay:", format_item = format_item }, function(remedy)
    if remedy then
      M.take(remedy)
    end
  end)
end

return M
