-- Choosing the model, or another agent on this machine in its place.
local client = require("assay.client")
local config = require("assay.config")
local conversation = require("assay.conversation")
local messages = require("assay.messages")

local M = {}

local function set(key, value)
  config.options.settings = vim.tbl_extend("force", config.options.settings, { [key] = value })
  client.reconfigure()
  conversation.refresh_findings()
end

--- The choice holds until Neovim exits, and also for the task in the conversation.
function M.choose_model(words)
  require("assay.tasks").with_words(words, "Model: ", function(name)
    local task = require("assay.state").shown()
    set("model", vim.trim(name))
    if task then
      client.execute("assay.setModel", { task = task.id, model = name })
    end
    messages.reply(("To keep this model, give setup `settings = { model = %q }`."):format(name))
  end)
end

local function use(name)
  set("agent", name)
  local news = "New tasks go to %s. To keep that, give setup `settings = { agent = %q }`."
  messages.reply(news:format(name ~= "" and name or "the model", name))
end

--- The choice holds until Neovim exits. With no `name`, the installed agents are offered.
function M.choose(name)
  if name ~= "" then
    return use(name)
  end
  client.execute("assay.agents", {}, function(known)
    local found = vim.tbl_filter(function(agent)
      return agent.installed
    end, known)
    if #found == 0 then
      return messages.reply("No other agent was found. Assay's docs/agents.md lists them.")
    end
    table.insert(found, { name = "" })
    local function format_item(agent)
      return agent.title and agent.title .. ", with no API key" or "The model in your settings"
    end
    vim.ui.select(found, { prompt = "Give tasks to:", format_item = format_item }, function(agent)
      if agent then
        use(agent.name)
      end
    end)
  end)
end

return M
