-- Keeps everything on screen in step with the state.
local highlights = require("assay.highlights")
local inline = require("assay.inline")
local places = require("assay.places")
local plan_window = require("assay.plan_window")
local questions = require("assay.questions")
local quickfix = require("assay.quickfix")
local state = require("assay.state")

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

function M.update(new)
  state.set(new)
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
