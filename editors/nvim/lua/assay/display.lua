-- Keeps everything on screen in step with the state.
local highlights = require("assay.highlights")
local inline = require("assay.inline")
local messages = require("assay.messages")
local places = require("assay.places")
local plan_window = require("assay.plan_window")
local questions = require("assay.questions")
local quickfix = require("assay.quickfix")
local state = require("assay.state")
local text = require("assay.text")
local wording = require("assay.wording")

local api = vim.api
local M = {}

local scheduled = false

local function draw()
  scheduled = false
  inline.draw_visible()
  plan_window.draw()
  -- No window can be opened or closed from the command-line window; leaving it draws again.
  if vim.fn.getcmdwintype() == "" then
    places.retire_previews()
    quickfix.refresh()
    questions.draw()
  end
  vim.cmd("redrawstatus!")
end

--- A burst of states is drawn once.
local function draw_soon()
  if not scheduled then
    scheduled = true
    vim.schedule(draw)
  end
end

--- The server leaves it to the plugin to say that a task has ended, unless in an error.
local function announce_endings(before)
  for index, task in ipairs(state.current.tasks) do
    local was = before.tasks[index]
    if was and not was.outcome and task.outcome and task.outcome ~= "error" then
      local review = #task.hunks > 0 and text.count(#task.hunks, "hunk") .. " to review. " or ""
      local said = task.outcome == "answered" and task.summary or task.reason
      messages.news(("%s. %s%s"):format(wording.toned(task.outcome)[1], review, said))
    end
  end
end

function M.update(new)
  local before = state.current
  state.set(new)
  if not plan_window.is_open() then
    announce_endings(before)
  end
  draw_soon()
  api.nvim_exec_autocmds("User", { pattern = "AssayState", modeline = false })
end

function M.watch()
  highlights.watch()
  local group = api.nvim_create_augroup("assay.display", {})
  api.nvim_create_autocmd("BufLeave", { group = group, callback = state.note_visit })
  api.nvim_create_autocmd(
    { "BufEnter", "BufWinEnter", "WinResized", "VimResized", "CmdwinLeave" },
    {
      group = group,
      callback = draw_soon,
    }
  )
end

return M
