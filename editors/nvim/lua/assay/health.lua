-- `:checkhealth assay`.
local client = require("assay.client")
local config = require("assay.config")

local health = vim.health
local M = {}

local function check_server()
  local program = config.command()[1]
  if vim.fn.executable(program) == 0 then
    return health.error(("`%s` was not found"):format(program), client.HOW_TO_INSTALL)
  end
  health.ok("The server is " .. vim.fn.exepath(program))
  local running = client.get()
  if running and running.initialized then
    local version = vim.tbl_get(running, "server_info", "version") or "unknown"
    local buffers = vim.tbl_count(running.attached_buffers)
    health.ok(("It is running: version %s, attached buffers: %d"):format(version, buffers))
  elseif client.failure then
    health.error(client.failure, "See :Assay log, then :Assay restart")
  else
    health.info("It starts when you open a file")
  end
end

--- The server's own account of the model, the key, the checks and isolation.
local function check_project()
  local command = config.command()
  if command[#command] ~= "serve" or vim.fn.executable(command[1]) == 0 then
    return
  end
  command[#command] = "doctor"
  health.start("assay doctor (without the `settings` given to setup)")
  local done = vim.system(command, { text = true }):wait(60000)
  local report = done.code == 0 and health.info or health.warn
  report(vim.trim((done.stdout or "") .. (done.stderr or "")))
end

function M.check()
  health.start("Assay")
  if vim.fn.has("nvim-0.11") == 0 then
    return health.error("Assay needs Neovim 0.11 or later")
  end
  check_server()
  check_project()
end

return M
