-- The side window with the plan and the progress. Opening it never moves the cursor.
local places = require("assay.places")
local plan_rows = require("assay.plan_rows")
local scratch = require("assay.scratch")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("assay.plan")
local buffer, rows

local LOOK = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "0",
  statuscolumn = " ",
  statusline = " Assay",
  colorcolumn = "",
  list = false,
  spell = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "list:2,min:10",
  fillchars = "eob: ",
  winfixwidth = true,
}

local function window()
  local found = buffer and api.nvim_buf_is_loaded(buffer) and vim.fn.bufwinid(buffer)
  return found ~= -1 and found or nil
end

function M.draw()
  if not (buffer and api.nvim_buf_is_loaded(buffer) and vim.fn.win_findbuf(buffer)[1]) then
    return
  end
  rows = plan_rows.rows()
  local lines, marks = {}, {}
  for number, row in ipairs(rows) do
    local line = ""
    for _, chunk in ipairs(row) do
      table.insert(
        marks,
        { number - 1, #line, { end_col = #line + #chunk[1], hl_group = chunk[2] } }
      )
      line = line .. chunk[1]
    end
    lines[number] = line
  end
  scratch.fill(buffer, lines)
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for _, mark in ipairs(marks) do
    api.nvim_buf_set_extmark(buffer, namespace, unpack(mark))
  end
end

local function follow_row()
  local row = rows[vim.fn.line(".")]
  if row.hunk then
    places.go_to_hunk(row.hunk)
  elseif row.failure and row.failure.uri then
    places.go(vim.uri_to_bufnr(row.failure.uri), row.failure.line or 1)
  end
end

--- `:q` in the last file window should not leave the user with this one alone.
local function close_with_last_file()
  local plan = window()
  local splits = vim.tbl_filter(function(each)
    return api.nvim_win_get_config(each).relative == ""
  end, api.nvim_tabpage_list_wins(0))
  local current = api.nvim_get_current_win()
  if plan and plan ~= current and #splits == 2 and vim.list_contains(splits, current) then
    api.nvim_win_close(plan, true)
  end
end

function M.open()
  if not window() then
    buffer = scratch.buffer("plan", "", "assay")
    vim.bo[buffer].formatlistpat = [[^[✓○✗!●] ]]
    vim.keymap.set(
      "n",
      "<CR>",
      follow_row,
      { buffer = buffer, desc = "Go to this change or failure" }
    )
    vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer, nowait = true })
    local width = math.min(42, math.floor(vim.o.columns / 3))
    local opened = api.nvim_open_win(buffer, false, { split = "right", win = -1, width = width })
    for name, value in pairs(LOOK) do
      vim.wo[opened][0][name] = value
    end
    api.nvim_create_autocmd("QuitPre", {
      group = api.nvim_create_augroup("assay.plan", {}),
      callback = close_with_last_file,
    })
  end
  M.draw()
end

function M.is_open()
  return window() ~= nil
end

function M.toggle()
  if window() then
    api.nvim_win_close(window(), true)
  else
    M.open()
  end
end

return M
