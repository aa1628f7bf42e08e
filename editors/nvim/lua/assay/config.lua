-- The user's options.
local M = {}

---@class assay.Config
---@field cmd? string[] How to start the server
---@field settings? table The server's settings
---@field save? boolean After an accept, save a file that had no unsaved changes
---@field open_plan? boolean Open the conversation when the user starts a task
local defaults = { cmd = { "assay", "serve" }, settings = {}, save = true, open_plan = true }

M.options = defaults

--- The file that called `setup`, if a file did.
M.source = nil

local function complaint(name, value)
  if defaults[name] == nil then
    return ("there is no option `%s`; the server's settings go in `settings`"):format(name)
  elseif type(value) ~= type(defaults[name]) then
    return ("`%s` must be a %s"):format(name, type(defaults[name]))
  elseif name == "cmd" and type(value[1]) ~= "string" then
    return '`cmd` must be a list such as { "assay", "serve" }'
  end
end

--- How to start the server. uv and pipx install it in a folder that may not be on PATH yet.
function M.command()
  local command = vim.list_slice(M.options.cmd)
  local installed = vim.fs.joinpath(vim.fs.normalize("~/.local/bin"), command[1])
  if vim.fn.executable(command[1]) == 0 and vim.fn.executable(installed) == 1 then
    command[1] = vim.fn.exepath(installed)
  end
  return command
end

--- A wrong option is reported and keeps its default.
function M.set(options)
  M.options = vim.deepcopy(defaults)
  for name, value in pairs(options) do
    local problem = complaint(name, value)
    if problem then
      require("assay.messages").reply("setup: " .. problem, vim.log.levels.WARN)
    else
      M.options[name] = value
    end
  end
end

return M
