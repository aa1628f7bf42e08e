-- Putting another agent on this machine in the model's place.
local client = require("assay.client")
local config = require("assay.config")
local conversation = require("assay.conversation")
local messages = require("assay.messages")

local M = {}

local function use(name)
  config.options.settings = vim.tbl_extend("force", config.options.settings, { agent = name })
  client.reconfigure()
  if conversation.is_open() then
    conversation.greet()
  end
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
