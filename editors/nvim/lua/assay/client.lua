-- The connection to the server: one for the whole editor, whichever projects are open.
local config = require("assay.config")
local messages = require("assay.messages")
local state = require("assay.state")

local api = vim.api
local M = {}

M.HOW_TO_INSTALL = "Install it with `uv tool install .` in a clone of Assay, "
  .. 'or set `cmd` in require("assay").setup().'

--- Why the server is not running. It is not started again until the user asks for something.
M.failure = nil

--- Variables for the server alone, such as a key that the user has typed.
M.environment = {}

local WANTED = {
  state = "changes",
  events = true,
  restore = true,
  quiet = true,
  messages = true,
  draws_hunks = true,
}

local id, log_start

function M.get()
  local client = id and vim.lsp.get_client_by_id(id)
  return client and not client:is_stopped() and client or nil
end

local function settings()
  return vim.tbl_extend("force", vim.empty_dict(), config.options.settings)
end

--- The end of what the server wrote to stderr, which Neovim keeps only in its LSP log.
local function last_words()
  local log, said = io.open(vim.lsp.log.get_filename()), ""
  if log then
    log:seek("set", log_start)
    for line in log:lines() do
      if line:find(config.options.cmd[1], 1, true) then
        said = said .. (line:match("[\"']stderr[\"']%s+[\"'](.*)[\"']$") or "")
      end
    end
    log:close()
  end
  return vim.trim((said:sub(-400):gsub("\\n", " ")))
end

local function on_exit(code, signal, exited)
  vim.schedule(function()
    if exited == id and vim.v.exiting == vim.NIL then
      id = nil
      require("assay.display").update(nil)
      local stopped = "The server stopped (exit code %d, signal %d). %s"
      M.failure = vim.trim(stopped:format(code, signal, last_words()))
      messages.news(M.failure .. " Try :Assay restart", vim.log.levels.WARN)
    end
  end)
end

local function start(root)
  if vim.fn.executable(config.command()[1]) == 0 then
    M.failure = ("`%s` was not found. %s"):format(config.options.cmd[1], M.HOW_TO_INSTALL)
    return
  end
  local hooks = require("assay.hooks")
  require("assay.display").watch()
  log_start = (vim.uv.fs_stat(vim.lsp.log.get_filename()) or { size = 0 }).size
  id = vim.lsp.start({
    name = "assay",
    cmd = config.command(),
    cmd_env = M.environment,
    root_dir = root,
    init_options = vim.tbl_extend("force", settings(), WANTED),
    handlers = hooks.handlers,
    commands = hooks.commands,
    on_init = hooks.on_init,
    on_exit = on_exit,
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  M.failure = not id and "The server could not be started." or nil
end

local function when_ready(action)
  local client = M.get()
  if client and client.initialized then
    action(client)
  elseif client then
    vim.defer_fn(function()
      when_ready(action)
    end, 50)
  end
end

local function add_folder(client, root)
  local folder = { uri = vim.uri_from_fname(root), name = root }
  client.workspace_folders = client.workspace_folders or {}
  for _, known in ipairs(client.workspace_folders) do
    if known.uri == folder.uri then
      return
    end
  end
  table.insert(client.workspace_folders, folder)
  client:notify(
    "workspace/didChangeWorkspaceFolders",
    { event = { added = { folder }, removed = {} } }
  )
end

local function is_file(buffer)
  local name = api.nvim_buf_is_loaded(buffer) and api.nvim_buf_get_name(buffer) or ""
  return name ~= ""
    and vim.bo[buffer].buftype == ""
    and vim.startswith(vim.uri_from_bufnr(buffer), "file:")
    and vim.fn.isdirectory(name) == 0
end

--- Attaches a buffer that holds a file, whatever its filetype.
function M.attach(buffer)
  if M.failure or not is_file(buffer) then
    return
  end
  local root = state.root_of(api.nvim_buf_get_name(buffer))
  if not M.get() then
    start(root or vim.fn.getcwd())
  end
  if M.failure then
    return messages.news(M.failure, vim.log.levels.WARN)
  end
  when_ready(function(client)
    if root then
      add_folder(client, root)
    end
    if is_file(buffer) then
      vim.lsp.buf_attach_client(buffer, client.id)
    end
  end)
end

local function connect()
  start(state.root())
  if M.failure then
    return messages.reply(M.failure, vim.log.levels.ERROR)
  end
  vim.iter(api.nvim_list_bufs()):each(M.attach)
end

--- The text of a message from the server, and the way to its remedies if it has any.
function M.with_remedy(problem)
  local remedies = require("assay.remedies")
  remedies.note(problem.remedies)
  local first = remedies.known(problem.remedies)[1]
  return first and ("%s :Assay remedy (%s)"):format(problem.text, first.title) or problem.text
end

--- Runs one of the server's commands, and shows its refusal or passes its result on.
function M.execute(command, argument, on_result, on_refusal)
  if not M.get() then
    connect()
  end
  local params =
    { command = command, arguments = { next(argument) and argument or vim.empty_dict() } }
  when_ready(function(client)
    client:request("workspace/executeCommand", params, function(refusal, result)
      if refusal and on_refusal then
        on_refusal()
      elseif refusal then
        local problem = state.without_nulls(refusal.data) or {}
        local said = type(problem) == "table" and problem.text and problem
          or { text = refusal.message }
        messages.reply(M.with_remedy(said), vim.log.levels.WARN)
      elseif on_result then
        on_result(state.without_nulls(result))
      end
    end)
  end)
end

function M.restart()
  local client = M.get()
  id = nil
  if client then
    client:stop()
    require("assay.display").update(nil)
    -- Until the old server has let go of its tasks, the new one cannot restore them.
    vim.wait(5000, function()
      return vim.lsp.get_client_by_id(client.id) == nil
    end)
  end
  if not M.get() then
    connect()
  end
end

function M.is_current(client_id)
  return client_id == id
end

--- Follows a `setup` call that comes after the server was first tried.
function M.reconfigure()
  local client = M.get()
  if M.failure or client and not vim.deep_equal(client.config.cmd, config.command()) then
    return M.restart()
  end
  when_ready(function(ready)
    ready:notify("workspace/didChangeConfiguration", { settings = { assay = settings() } })
  end)
end

return M
