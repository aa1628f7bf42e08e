-- The server's pages, such as the report and the changes to tests, and a file beside its draft.
local client = require("assay.client")
local messages = require("assay.messages")
local scratch = require("assay.scratch")

local api = vim.api
local M = {}

local FILETYPES = {
  change = "markdown",
  opinion = "markdown",
  plan = "markdown",
  report = "markdown",
  diff = "diff",
  tests = "diff",
}

--- The key exists only where the changes are on show, and speaks for their task alone.
local function offer_agreement(buffer, task)
  vim.wo[0][0].winbar = " The checks pass only with these changes to tests.%<%="
    .. "%{line('w$') < line('$') ? 'More below · ' : ''}ga agree · q close "
  vim.keymap.set("n", "ga", function()
    client.execute("assay.agree", { task = task })
    vim.cmd.close()
  end, { buffer = buffer, nowait = true, desc = "Assay: agree to these changes to tests" })
end

--- Takes the argument of `assay.show`. The text goes in a scratch buffer, which has no modelines.
function M.show(argument)
  if argument.what == "artifact" then
    -- The server knows which kinds are safe to hand to the system's viewer.
    return client.execute("assay.show", argument)
  end
  client.execute("assay.show", vim.tbl_extend("force", argument, { open = false }), function(shown)
    local buffer = scratch.buffer("show/" .. argument.what, shown.text, FILETYPES[argument.what])
    scratch.open(buffer)
    if argument.what == "tests" then
      offer_agreement(buffer, argument.task)
    end
  end)
end

--- The handler of `window/showDocument`, by which an artifact comes.
function M.show_file(failure, params, context)
  if params.external then
    return vim.lsp.handlers["window/showDocument"](failure, params, context)
  end
  local path = vim.uri_to_fname(params.uri)
  local file = io.open(path, "rb")
  if file then
    local name = "artifact/" .. vim.fs.basename(path)
    local filetype = vim.filetype.match({ filename = path })
    scratch.open(scratch.buffer(name, file:read("*a"), filetype))
    file:close()
  end
  return { success = file ~= nil }
end

function M.log()
  local footer = "\n\nThe server's own output is in " .. vim.lsp.log.get_filename()
  scratch.open(scratch.buffer("log", vim.trim(table.concat(messages.log, "\n") .. footer)))
end

local function side_by_side(file)
  local path = vim.uri_to_fname(file.uri)
  local name, filetype = vim.fn.fnamemodify(path, ":."), vim.filetype.match({ filename = path })
  local live = scratch.buffer("live/" .. name, (file.preview or file).live or "", filetype)
  local draft = scratch.buffer("draft/" .. name, (file.preview or file).draft or "", filetype)
  vim.cmd("tab sbuffer " .. live)
  vim.cmd.diffthis()
  api.nvim_open_win(draft, true, { split = "right" })
  vim.cmd.diffthis()
  for _, buffer in ipairs({ live, draft }) do
    vim.bo[buffer].bufhidden = "wipe"
    vim.keymap.set("n", "q", "<Cmd>tabclose<CR>", { buffer = buffer, nowait = true })
  end
end

--- Opens the file of a task's `hunks` and its draft in diff mode, in a new tab.
function M.diff(hunks, task)
  if not task then
    return messages.reply("This file has no hunks. :Assay show diff shows the whole draft.")
  end
  client.execute("assay.draft", { task = task.id }, function(draft)
    for _, file in ipairs(draft.files) do
      if file.uri == hunks[1].uri then
        side_by_side(file)
      end
    end
  end)
end

return M
