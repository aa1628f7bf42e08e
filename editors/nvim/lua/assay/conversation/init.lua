-- The conversation's two windows, at the side: the task so far, and the input line below it.
local canvas = require("assay.conversation.canvas")
local client = require("assay.client")
local history = require("assay.conversation.history")
local input = require("assay.conversation.input")
local keys = require("assay.conversation.keys")
local present = require("assay.conversation.present")
local scratch = require("assay.scratch")
local state = require("assay.state")
local text = require("assay.text")
local transcript = require("assay.conversation.transcript")
local wording = require("assay.wording")

local api = vim.api
local M = {}

local INPUT_LINES = 8
local LOOK = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "2",
  foldmethod = "manual",
  statuscolumn = "",
  colorcolumn = "",
  cursorline = false,
  list = false,
  spell = false,
  wrap = true,
  linebreak = true,
  showbreak = "NONE",
  smoothscroll = true,
  scrolloff = 0,
  winfixwidth = true,
  winfixbuf = true,
  fillchars = "eob: ,fold: ,foldopen:▾,foldclose:▸,foldsep: ",
  winhighlight = "Folded:AssayPlain,FoldColumn:AssayMuted",
}
local HISTORY_LOOK = vim.tbl_extend("force", LOOK, {
  foldenable = true,
  foldlevel = 0,
  foldminlines = 1,
  foldtext = "",
  statusline = "%{v:lua.require'assay.conversation'.hint()}%<%=",
  conceallevel = 2,
  concealcursor = "nc",
  breakindent = true,
  breakindentopt = "list:-1,min:10",
  fillchars = LOOK.fillchars .. ",stl:─,stlnc:─",
  winhighlight = LOOK.winhighlight
    .. ",WinBar:StatusLineNC,WinBarNC:StatusLineNC"
    .. ",StatusLine:WinSeparator,StatusLineNC:WinSeparator",
})
local INPUT_LOOK = vim.tbl_extend("force", LOOK, {
  winfixheight = true,
  winhighlight = "FoldColumn:AssayPlain,WinBar:AssayPlain,WinBarNC:AssayPlain",
  statusline = "  <CR> send · <C-j> new line · @file · /command%<",
})

local buffer, drawn_task, findings, remark
local scheduled = false

--- The history's window in this tab page.
local function window()
  local found = buffer and api.nvim_buf_is_loaded(buffer) and vim.fn.bufwinid(buffer)
  return found ~= -1 and found or nil
end

local function windows()
  return vim.tbl_filter(function(each)
    return vim.wo[each].winfixbuf and vim.b[api.nvim_win_get_buf(each)].assay_conversation
  end, api.nvim_tabpage_list_wins(0))
end

function M.is_open()
  return window() ~= nil
end

--- The hunks that the cursor's row stands for, if the cursor is in the conversation.
function M.hunks_here()
  return api.nvim_get_current_buf() == buffer and (canvas.row(vim.fn.line(".")).hunks or {})
end

--- The keys that suit the cursor's row, for the line below the history.
function M.hint()
  if api.nvim_get_current_win() ~= tonumber(vim.g.actual_curwin) then
    return ""
  end
  local row = canvas.row(vim.fn.line("."))
  local hint = row.hunks and "─ <CR> go · ga accept · gr reject · gc comment "
    or row.moment and "─ gu rewind to here · i type · q close "
    or "─ <CR> open · gf file · i type · q close "
  -- Plain spaces would be drawn as part of the rule.
  return (hint:gsub(" ", "\u{a0}"))
end

local function bar(chunks)
  return table.concat(vim.tbl_map(function(chunk)
    return ("%%#%s#%s%%*"):format(chunk[2], (chunk[1]:gsub("%%", "%%%%")))
  end, chunks))
end

local BUTTONS = { { "Stop", "cancel" }, { "New", "new" }, { "Tasks", "tasks" }, { nil, "model" } }

function M.click(number)
  require("assay.command").perform(BUTTONS[number][2], "")
end

local function button(number, words)
  local label = bar({ { words or BUTTONS[number][1], "AssayKey" } })
  return ("  %%%d@v:lua.require'assay.conversation'.click@%s%%X"):format(number, label)
end

local function title_bar(task)
  if not task then
    local name = { "  " .. text.one_line((state.place() or { name = "" }).name), "AssayMuted" }
    return ("  %s%%=%s "):format(bar({ { "Assay", "AssayHeading" }, name }), button(3))
  end
  local standing = state.question() and { "? waiting", "AssayWarning" } or wording.standing(task)
  local room = api.nvim_win_get_width(window()) - api.nvim_strwidth(standing[1]) - 17
  local title = { "  " .. text.clip(task.objective, math.max(room, 1)), "AssayHeading" }
  local buttons = task.outcome and button(2) .. button(3) or button(1) .. button(2)
  return ("  %s%%<%%=%s "):format(bar({ standing, title }), buttons)
end

local function blocks_for(task)
  local question = state.question()
  if not task then
    return vim.list_extend({ present.welcome(findings) }, present.blocks(nil, question))
  end
  local entries, call = transcript.entries(task.id, M.draw_soon)
  local last = entries[#entries]
  if question and last and last.kind == "question" and not last.answer then
    entries = vim.list_slice(entries, 1, #entries - 1)
  end
  local busy = not question and (not task.outcome or task.checking)
  local live = busy and (call or last and last.kind == "output" and last) or nil
  local blocks = history.blocks(entries, live)
  table.insert(blocks, #blocks == 0 and { {} } or {})
  return vim.list_extend(blocks, present.blocks(task, question, last, live and live.drawn[1]))
end

local function draw_input(task)
  local prompt = vim.fn.bufwinid(input.buffer())
  if prompt ~= -1 then
    local spent = task and bar({ { wording.spending(task.usage), "AssayMuted" } }) or ""
    local place = state.place() or {}
    local model = task and task.model or place.agent or place.model
    local chooser = model and button(4, text.clip(model, 24)) or ""
    vim.wo[prompt][0].winbar = ("  %s%%<%%=%s%s "):format(bar(input.draw()), spent, chooser)
    local lines = math.min(math.max(api.nvim_win_text_height(prompt, {}).all, 2), INPUT_LINES)
    if api.nvim_win_get_height(prompt) ~= lines + 1 then
      api.nvim_win_set_height(prompt, lines + 1)
    end
  end
end

function M.draw()
  scheduled = false
  if window() and vim.fn.getcmdwintype() == "" then
    local task = state.shown()
    if (task and task.id) ~= drawn_task then
      drawn_task = task and task.id
      canvas.reset()
    end
    vim.wo[window()][0].winbar = title_bar(task)
    draw_input(task)
    canvas.draw(buffer, vim.list_extend(blocks_for(task), { remark }))
  end
end

function M.draw_soon()
  if not scheduled then
    scheduled = true
    vim.schedule(M.draw)
  end
end

--- Shows a message at the end, until the next one or nil.
function M.remark(message, level)
  remark = message and present.remark(message, level)
  M.draw_soon()
end

--- Goes back to the end, and so follows what comes next.
function M.follow()
  if window() then
    api.nvim_win_call(window(), canvas.to_end)
  end
  M.draw_soon()
end

local function close()
  for _, each in ipairs(windows()) do
    if #api.nvim_list_wins() == 1 then
      -- The last window of all cannot be closed.
      api.nvim_open_win(api.nvim_create_buf(true, false), true, { split = "left" })
    end
    pcall(api.nvim_win_close, each, true)
  end
end

--- `:q` in the last file window should not leave the user with the conversation alone.
local function close_with_last_file()
  local ours = windows()
  local others = vim.tbl_filter(function(each)
    return api.nvim_win_get_config(each).relative == "" and not vim.list_contains(ours, each)
  end, api.nvim_tabpage_list_wins(0))
  if #others == 1 and others[1] == api.nvim_get_current_win() then
    close()
  end
end

local function width()
  return math.min(64, math.floor(vim.o.columns * 0.4))
end

--- A fixed width would otherwise take a shrinking screen's columns from the files alone.
local function fit()
  if window() then
    api.nvim_win_set_width(window(), width())
  end
end

local function split(shown, config, look)
  vim.b[shown].assay_conversation = true
  local opened = api.nvim_open_win(shown, false, config)
  for name, value in pairs(look) do
    vim.wo[opened][0][name] = value
  end
  return opened
end

local function make_buffer()
  buffer = scratch.buffer("conversation", "", "markdown")
  -- Read as one document, a program's output would be Markdown too. `markdown` colours the rest.
  vim.treesitter.stop(buffer)
  vim.bo[buffer].syntax = ""
  vim.bo[buffer].formatlistpat = [[^\s*\([✓○✗!●•?*+-]\|\d\+\.\) ]]
  keys.bind(buffer)
end

--- Opening the conversation never moves the cursor.
function M.open()
  if #windows() < 2 then
    close()
    if not (buffer and api.nvim_buf_is_loaded(buffer)) then
      make_buffer()
    end
    local above = window()
      or split(buffer, { split = "right", win = -1, width = width() }, HISTORY_LOOK)
    local below = split(input.buffer(), { split = "below", win = above, height = 3 }, INPUT_LOOK)
    for closed, other in pairs({ [above] = below, [below] = above }) do
      api.nvim_create_autocmd("WinClosed", {
        pattern = tostring(closed),
        once = true,
        callback = vim.schedule_wrap(function()
          pcall(api.nvim_win_close, other, true)
          require("assay.display").draw_soon()
        end),
      })
    end
    local group = api.nvim_create_augroup("assay.conversation", {})
    api.nvim_create_autocmd("QuitPre", { group = group, callback = close_with_last_file })
    api.nvim_create_autocmd("VimResized", { group = group, callback = fit })
    canvas.reset()
  end
  M.draw()
  require("assay.display").draw_soon()
end

--- With no task to show, the conversation says what a first one lacks.
function M.refresh_findings()
  if window() and not state.shown() then
    client.execute("assay.doctor", { uri = vim.uri_from_fname(state.here()) }, function(found)
      findings = found
      M.draw_soon()
    end)
  end
end

function M.greet()
  M.open()
  M.refresh_findings()
end

function M.toggle()
  if window() then
    close()
  else
    M.greet()
  end
end

--- Puts the cursor in the input line. A `selection` goes with the next message.
function M.chat(selection)
  input.attach(selection)
  M.greet()
  api.nvim_set_current_win(vim.fn.bufwinid(input.buffer()))
  vim.cmd("startinsert!")
end

return M
