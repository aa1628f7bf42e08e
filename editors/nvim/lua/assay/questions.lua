-- A question that the conversation does not show floats in a corner. It takes no key until
-- `:Assay answer` enters it.
local answers = require("assay.answers")
local conversation = require("assay.conversation")
local messages = require("assay.messages")
local scratch = require("assay.scratch")
local state = require("assay.state")
local text = require("assay.text")
local wording = require("assay.wording")

local api = vim.api
local M = {}

local TITLES = { trust = "Trust", plan = "Plan", step = "Step", command = "Command" }
local LOOK = {
  wrap = true,
  linebreak = true,
  statuscolumn = " ",
  conceallevel = 0,
  foldenable = false,
  winhighlight = "NormalFloat:Normal,FloatBorder:AssayRunning,FloatFooter:AssayRunning",
}
local KEYS = {
  trust = "<CR> trust · <BS> refuse · q later",
  plan = "Edit freely · <CR> approve · <BS> refuse · q later",
  step = "<CR> approve · <BS> refuse · q later",
  command = "<CR> run · ga always · <BS> refuse · q later",
}

--- The question on show, with its `buffer` and `window`.
local shown

--- The lines of each plan that was edited and then put aside for another task's question.
local edited_plans = {}

local function is_open()
  return shown and shown.window and api.nvim_win_is_valid(shown.window)
end

local function in_conversation(question)
  return conversation.is_open() and state.question() == question
end

local function hide()
  if is_open() then
    api.nvim_win_close(shown.window, true)
  end
end

local function place()
  local question, width = shown.question, math.max(math.min(72, vim.o.columns - 4), 1)
  local task = state.by_id(state.current.tasks)[question.task]
  local whose = task
    and state.has_rival(task, state.is_open)
    and "“" .. wording.name(task) .. "” "
  local config = {
    relative = "editor",
    anchor = "SE",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = width,
    height = 1,
    border = "rounded",
    title = (" Assay: %s %s"):format(TITLES[question.kind] or "Question", whose or ""),
  }
  if not is_open() then
    shown.window =
      api.nvim_open_win(shown.buffer, false, vim.tbl_extend("keep", config, { style = "minimal" }))
    for name, value in pairs(LOOK) do
      vim.wo[shown.window][0][name] = value
    end
  end
  local entered = api.nvim_get_current_win() == shown.window
  local needed = api.nvim_win_text_height(shown.window, {}).all
  config.height = math.max(math.min(needed, entered and vim.o.lines - 6 or 10), 1)
  local keys = (question.isolated and "gi all isolated · " or "")
    .. (KEYS[question.kind] or KEYS.step)
  local footer = entered and keys or ":Assay answer"
  config.footer = (" %s%s "):format(needed > config.height and "More below · " or "", footer)
  config.footer_pos = "right"
  api.nvim_win_set_config(shown.window, config)
end

local function bind(question, buffer)
  local function answer(argument)
    answers.send(question, argument)
  end
  local function map(keys, action)
    vim.keymap.set("n", keys, action, { buffer = buffer, nowait = true })
  end
  local untouched = vim.b[buffer].changedtick
  map("<CR>", function()
    local edited = vim.b[buffer].changedtick ~= untouched
    local lines = api.nvim_buf_get_lines(buffer, 0, -1, false)
    answer({ approve = true, plan = edited and table.concat(lines, "\n") .. "\n" or nil })
  end)
  map("<BS>", function()
    if question.kind == "trust" then
      return answer({ approve = false })
    end
    vim.ui.input({ prompt = "Refuse because (optional): " }, function(reason)
      if reason then
        answer({ approve = false, feedback = reason ~= "" and reason or nil })
      end
    end)
  end)
  map("q", function()
    shown.put_away = true
    hide()
  end)
  if question.isolated then
    map("gi", function()
      answer({ approve = true, isolated = true })
    end)
  end
  if question.kind == "command" then
    map("ga", function()
      answer({ approve = true, remember = true })
    end)
  end
end

local function load(question)
  local lines = vim.tbl_map(text.visible, text.lines(question.detail))
  if question.kind ~= "plan" then
    lines = vim.list_extend({ text.one_line(question.title), "" }, lines)
  end
  local buffer = scratch.buffer("question/" .. question.id, table.concat(lines, "\n"))
  if question.kind == "plan" then
    vim.bo[buffer].modifiable, vim.bo[buffer].undolevels = true, vim.go.undolevels
  end
  bind(question, buffer)
  if edited_plans[question.id] then
    api.nvim_buf_set_lines(buffer, 0, -1, false, edited_plans[question.id])
  end
  api.nvim_create_autocmd({ "WinEnter", "WinLeave", "TextChanged", "TextChangedI" }, {
    buffer = buffer,
    callback = vim.schedule_wrap(M.draw),
  })
  return { question = question, buffer = buffer }
end

--- Shows the oldest open question, and takes down one that has been answered.
function M.draw()
  local question = conversation.is_open() and state.question() or state.current.questions[1]
  if #state.current.questions == 0 then
    edited_plans = {}
  end
  if shown and not (question and question.id == shown.question.id) then
    hide()
    if api.nvim_buf_is_valid(shown.buffer) then
      local is_edited = vim.bo[shown.buffer].modifiable
        and vim.fn.undotree(shown.buffer).seq_cur > 0
      local lines = api.nvim_buf_get_lines(shown.buffer, 0, -1, false)
      edited_plans[shown.question.id] = #state.current.questions > 0 and is_edited and lines or nil
      api.nvim_buf_delete(shown.buffer, { force = true })
    end
    shown = nil
  end
  if not question then
    return
  elseif not (shown and api.nvim_buf_is_loaded(shown.buffer)) then
    shown = load(question)
  end
  local entered = api.nvim_get_current_win() == shown.window
  if in_conversation(question) and not entered then
    hide()
    shown.window = nil
  elseif is_open() or not (shown.window or shown.put_away) then
    place()
  end
end

function M.answer()
  M.draw()
  if not shown then
    return messages.reply("No question is waiting.")
  end
  if shown.question.kind == "ask" then
    state.choose(shown.question.task)
    return conversation.chat()
  end
  if is_open() and api.nvim_win_get_tabpage(shown.window) ~= api.nvim_get_current_tabpage() then
    hide()
  end
  place()
  api.nvim_set_current_win(shown.window)
  place()
end

return M
