-- Keeps a buffer equal to a list of blocks, and touches only those that differ.
--
-- A block is a list of rows. With `fold`, a name, it is a fold that starts closed unless `open`.
-- A row is a list of `{ text, group, conceal = }` chunks. It may have a `line` highlight, and
-- `spans` within its last chunk.
--
-- Folds are manual: no text can make one, and 'foldexpr' is not evaluated while the user types.
local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("assay.conversation")

local drawn, tick = {}, nil

--- Whether each fold that the user has opened or closed is open.
local chosen = {}

local function height(blocks, first, last)
  local rows = 0
  for index = first, last do
    rows = rows + #blocks[index]
  end
  return rows
end

--- Calls `visit` with each fold among some blocks and its first line. `top` rows come before them.
local function each_fold(blocks, first, last, top, visit)
  for index = first, last do
    local block = blocks[index]
    if block.fold and #block > 1 then
      visit(block, top + 1)
    end
    top = top + #block
  end
end

local function note_choice(block, line)
  local open = vim.fn.foldclosed(line) == -1
  if chosen[block.fold] ~= nil or open ~= (block.open == true) then
    chosen[block.fold] = open
  end
end

local function make_fold(block, line)
  vim.cmd.fold({ range = { line, line + #block - 1 } })
  if vim.F.if_nil(chosen[block.fold], block.open) then
    vim.cmd.foldopen({ range = { line } })
  end
end

local function paint(buffer, number, row)
  local function mark(from, to, group, conceal)
    if to > from and (group or conceal) then
      local options = { end_col = to, hl_group = group, conceal = conceal and "" or nil }
      api.nvim_buf_set_extmark(buffer, namespace, number, from, options)
    end
  end
  local start, stop = 0, 0
  for _, chunk in ipairs(row) do
    start, stop = stop, stop + #chunk[1]
    mark(start, stop, chunk[2], chunk.conceal)
  end
  for _, span in ipairs(row.spans or {}) do
    mark(start + span.from - 1, math.min(start + span.to, stop), span.group, span.conceal)
  end
  if row.line then
    api.nvim_buf_set_extmark(buffer, namespace, number, 0, { line_hl_group = row.line })
  end
end

local function replace(buffer, top, count, rows)
  local lines = {}
  for number, row in ipairs(rows) do
    lines[number] = ""
    for _, chunk in ipairs(row) do
      lines[number] = lines[number] .. chunk[1]
    end
  end
  api.nvim_buf_clear_namespace(buffer, namespace, top, top + count)
  vim.bo[buffer].modifiable = true
  -- In two steps, since lines that are overwritten would keep their folds.
  api.nvim_buf_set_lines(buffer, top + count, top + count, true, lines)
  api.nvim_buf_set_lines(buffer, top, top + count, true, {})
  vim.bo[buffer].modifiable = false
  for number, row in ipairs(rows) do
    paint(buffer, top + number - 1, row)
  end
end

--- Shows the current window's last lines. From the top, Neovim scrolls no further than it must.
function M.to_end()
  vim.fn.winrestview({ topline = 1, lnum = vim.fn.line("$"), col = 0, skipcol = 0 })
  vim.fn.winline()
end

--- The line from `first` to `last` that reads `wanted` and is nearest to `line`, or else `line`.
local function nearest(buffer, wanted, first, last, line)
  local found
  for index, each in ipairs(api.nvim_buf_get_lines(buffer, first - 1, last, false)) do
    local at = first + index - 1
    if each == wanted and (not found or math.abs(at - line) < math.abs(found - line)) then
      found = at
    end
  end
  return found or line
end

function M.draw(buffer, blocks)
  local whole = tick ~= vim.b[buffer].changedtick
  local old = whole and {} or drawn
  local first, old_last, last = 1, #old, #blocks
  while first <= math.min(old_last, last) and vim.deep_equal(old[first], blocks[first]) do
    first = first + 1
  end
  while first <= math.min(old_last, last) and vim.deep_equal(old[old_last], blocks[last]) do
    old_last, last = old_last - 1, last - 1
  end
  drawn = blocks
  if first > math.max(old_last, last) then
    return
  end
  local top, rows = height(blocks, 1, first - 1), {}
  local count = whole and api.nvim_buf_line_count(buffer) or height(old, first, old_last)
  for index = first, last do
    vim.list_extend(rows, blocks[index])
  end

  local views, under_cursor, current = {}, {}, api.nvim_get_current_win()
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    views[window] = api.nvim_win_call(window, function()
      each_fold(old, first, old_last, top, note_choice)
      under_cursor[window] = vim.fn.getline(".")
      -- A window follows the end until the user moves away from it.
      local reached = vim.fn.line(window == current and "." or "w$") == vim.fn.line("$")
      return not (whole or reached) and vim.fn.winsaveview()
    end)
  end
  replace(buffer, top, count, rows)
  tick = vim.b[buffer].changedtick
  for window, view in pairs(views) do
    api.nvim_win_call(window, function()
      each_fold(blocks, first, last, top, make_fold)
      if not view then
        M.to_end()
      elseif view.lnum <= top + count then
        if view.lnum > top then
          -- The cursor stays with its row, or <CR> would choose whatever took that row's place.
          view.lnum = nearest(buffer, under_cursor[window], top + 1, top + #rows, view.lnum)
        end
        vim.fn.winrestview(view)
      end
    end)
  end
end

--- Makes the next draw a whole one, as a new window or another task needs.
function M.reset()
  tick = nil
end

--- The row on a line, from 1.
function M.row(line)
  for _, block in ipairs(drawn) do
    if line <= #block then
      return block[line]
    end
    line = line - #block
  end
  return {}
end

return M
