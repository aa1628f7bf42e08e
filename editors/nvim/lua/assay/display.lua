-- Keeps everything on screen in step with the state.
local conversation = require("assay.conversation")
local highlights = require("assay.highlights")
local inline = require("assay.inline")
local keys_hint = require("assay.keys_hint")
local messages = require("assay.messages")
local places = require("assay.places")
local questions = require("assay.questions")
local quickfix = require("assay.quickfix")
local state = require("assay.state")
local text = require("assay.text")
local transcript = require("assay.conversation.transcript")
local wording = require("assay.wording")

local api = vim.api
local M = {}

local scheduled = false

local function draw()
  scheduled = false
  inline.draw_visible()
  keys_hint.draw()
  conversation.draw()
  -- No window can be opened or closed from the command-line window; leaving it draws again.
  if vim.fn.getcmdwintype() == "" then
    places.retire_previews()
    quickfix.refresh()
    questions.draw()
  end
  vim.cmd("redrawstatus!")
end

--- A burst of states is drawn once.
function M.draw_soon()
  if not scheduled then
    scheduled = true
    vim.schedule(draw)
  end
end

--- The server leaves it to the plugin to say that a task has ended, unless in an error.
local function announce(task, was)
  local review = #task.hunks > 0 and text.count(#task.hunks, "hunk") .. " to review. " or ""
  if was and not was.outcome and task.outcome and task.outcome ~= "error" then
    local said = task.outcome == "answered" and task.summary or task.reason
    local is_other = task ~= state.task() or state.has_rival(task, state.is_open)
    local name = is_other and "“" .. wording.name(task) .. "” " or ""
    messages.news(("%s%s. %s%s"):format(name, wording.toned(task.standing)[1], review, said))
  elseif not was and task.outcome and #task.hunks > 0 then
    messages.news(("%sFrom an earlier task: %s"):format(review, task.objective))
  end
end

function M.update(changes)
  local before = state.by_id(state.current.tasks)
  state.set(changes)
  local in_sight = conversation.is_open() and state.shown()
  for _, task in ipairs(state.current.tasks) do
    if task ~= in_sight then
      announce(task, before[task.id])
    end
    before[task.id] = nil
  end
  vim.iter(vim.tbl_keys(before)):each(transcript.forget)
  M.draw_soon()
  api.nvim_exec_autocmds("User", { pattern = "AssayState", modeline = false })
end

function M.watch()
  highlights.watch()
  local group = api.nvim_create_augroup("assay.display", {})
  api.nvim_create_autocmd("BufLeave", { group = group, callback = state.note_visit })
  api.nvim_create_autocmd(
    { "BufLeave", "InsertEnter" },
    { group = group, callback = keys_hint.clear }
  )
  api.nvim_create_autocmd("WinScrolled", {
    group = group,
    callback = function()
      if inline.has_scrolled_away() then
        M.draw_soon()
      end
    end,
  })
  api.nvim_create_autocmd("CursorMoved", { group = group, callback = keys_hint.draw })
  api.nvim_create_autocmd(
    { "BufEnter", "BufWinEnter", "WinResized", "VimResized", "CmdwinLeave" },
    {
      group = group,
      callback = M.draw_soon,
    }
  )
end

return M
