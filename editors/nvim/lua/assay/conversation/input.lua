-- The buffer that the user types in, and what becomes of their words.
local answers = require("assay.answers")
local completion = require("assay.conversation.completion")
local scratch = require("assay.scratch")
local state = require("assay.state")
local text = require("assay.text")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("assay.input")
local buffer

--- The selection that goes with the next message: its first and last line, and its `uri`.
local attached

local function perform(name, words, selection)
  return require("assay.command").perform(name, words or "", selection)
end

local function typed()
  return table.concat(api.nvim_buf_get_lines(buffer, 0, -1, false), "\n")
end

--- What a message would do now, and a hint for the empty line.
local function purpose()
  local task, question = state.shown(), state.question()
  if question and question.kind == "ask" then
    return "Answer", "Type your answer"
  elseif question then
    local words = vim.tbl_map(function(choice)
      return choice.word
    end, answers.choices(question))
    return "Answer", table.concat(words, ", ")
  elseif not task then
    return "New task", "What do you want done?"
  elseif not task.outcome then
    return "Steer", "Tell it more, /cancel, or /new for another"
  elseif task.ask then
    return "Follow up", "Ask more, or say what to change"
  end
  return "Follow up", "What next? /new begins another task"
end

--- Any other `/name` is taken for a mistyped subcommand, which must not start a task.
local function send_if_skill(name, message, selection)
  completion.with_is_skill(name, function(is_skill)
    if is_skill then
      perform(state.shown() and "follow" or "start", vim.trim(message), selection)
    else
      M.suggest(message)
      M.attach(selection)
      if api.nvim_get_current_buf() == buffer then
        vim.fn.cursor(vim.fn.line("$"), vim.v.maxcol)
      end
      perform(name)
    end
  end)
end

--- Returns false if the words were no use, and should stay to be corrected.
local function deliver(message)
  local name, rest = message:match("^/(%l[%l-]*)%f[%s%z]%s*(.*)$")
  local question = state.question()
  if name and require("assay.command").exists(name) then
    return perform(name, vim.trim(rest), attached)
  elseif name then
    send_if_skill(name, message, attached)
    return true
  elseif question and answers.give_typed(question, vim.trim(message)) then
    return true
  end
  return perform(state.shown() and "follow" or "start", vim.trim(message), attached)
end

function M.send(keep_typing)
  local lines, message = api.nvim_buf_get_lines(buffer, 0, -1, false), typed()
  if vim.trim(message) ~= "" then
    -- An undo step of its own lets `u` bring the message back.
    vim.cmd("let &l:undolevels = &l:undolevels")
    api.nvim_buf_set_lines(buffer, 0, -1, false, {})
    require("assay.conversation").remark(nil)
    if not deliver(message) then
      api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
    elseif not message:find("^/new%s*$") then
      attached = nil
    end
    require("assay.conversation").follow()
  end
  if keep_typing and api.nvim_get_current_buf() == buffer then
    vim.cmd("startinsert!")
  end
end

--- Puts words in the input line, unless the user has typed some there.
function M.suggest(words)
  M.buffer()
  if typed() == "" then
    api.nvim_buf_set_lines(buffer, 0, -1, false, text.lines(words))
  end
end

function M.attach(selection)
  attached = selection and selection.uri and selection or attached
end

--- The keys that take the completion on offer, unless one has been typed in full.
local function take_completion()
  local menu, word = vim.fn.complete_info({ "pum_visible", "selected", "items" }), completion.word()
  local complete = vim.iter(menu.items):any(function(item)
    return item.word == word
  end)
  if menu.pum_visible == 1 and not complete then
    return menu.selected == -1 and "<C-n><C-y>" or "<C-y>"
  end
end

--- Not a mapping, which would run before the keys that came in one batch with it are in the line.
local function complete_after_mark()
  local mark, before = vim.v.char, vim.fn.getline("."):sub(1, vim.fn.col(".") - 1)
  if mark == "@" and (" " .. before):find("%s$") or mark == "/" and typed() == "" then
    completion.open()
  end
end

local function bind()
  local function map(mode, keys, action)
    local options = { buffer = buffer, nowait = true, expr = type(action) == "function" }
    vim.keymap.set(mode, keys, action, options)
  end
  local send = "<Cmd>lua require('assay.conversation.input').send(%s)<CR>"
  map("i", "<CR>", function()
    -- A subcommand may go to another window, where Insert mode would be wrong.
    return take_completion() or "<Esc>" .. send:format(true)
  end)
  map("i", "<Tab>", function()
    return take_completion() or "<Tab>"
  end)
  map("i", "<S-CR>", "<C-j>")
  map("i", "<BS>", function()
    if typed() == "" then
      attached = nil
      require("assay.conversation").draw_soon()
    end
    return "<BS>"
  end)
  map("n", "<CR>", send:format(false))
  map("n", "<C-c>", "<Cmd>Assay cancel<CR>")
  map("n", "q", "<Cmd>Assay plan<CR>")
end

--- What has been typed stays while the window is closed.
function M.buffer()
  if not (buffer and api.nvim_buf_is_loaded(buffer)) then
    buffer = scratch.buffer("input", "", "assay-input")
    local options = vim.bo[buffer]
    options.modifiable, options.undolevels, options.textwidth = true, vim.go.undolevels, 0
    options.omnifunc = "v:lua.require'assay.conversation.completion'.complete"
    options.completeopt = "menuone,noselect"
    bind()
    api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, {
      buffer = buffer,
      callback = require("assay.conversation").draw_soon,
    })
    api.nvim_create_autocmd("InsertEnter", { buffer = buffer, callback = completion.list_names })
    api.nvim_create_autocmd("InsertCharPre", { buffer = buffer, callback = complete_after_mark })
    api.nvim_create_autocmd("BufLeave", {
      buffer = buffer,
      callback = function()
        vim.cmd.stopinsert()
        require("assay.conversation").remark(nil)
      end,
    })
  end
  return buffer
end

--- Draws the hint, and returns the chunks of the line's label.
function M.draw()
  local label, hint = purpose()
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  if typed() == "" then
    local options = { virt_text = { { hint, "AssayMuted" } }, virt_text_pos = "overlay" }
    api.nvim_buf_set_extmark(buffer, namespace, 0, 0, options)
  end
  local chunks = { { label, label == "Answer" and "AssayWarning" or "AssayYou" } }
  if attached then
    local name = text.one_line(vim.fs.basename(vim.uri_to_fname(attached.uri)))
    chunks[2] = { (" with %s:%d-%d"):format(name, attached[1], attached[2]), "AssayMuted" }
  end
  return chunks
end

return M
