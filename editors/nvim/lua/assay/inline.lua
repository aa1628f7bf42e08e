-- Draws hunks in buffers with extmarks. The text of a buffer is never touched.
local state = require("assay.state")
local syntax = require("assay.syntax")
local text = require("assay.text")
local virtual_lines = require("assay.virtual_lines")
local wording = require("assay.wording")
local words = require("assay.words")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("assay")

--- For each buffer and hunk id: an `anchor` extmark that follows typing, and the laid-out text.
local drawn = {}

--- Only hunks within this many lines of a window are drawn, so that typing stays quick.
local MARGIN = 200

--- For each buffer that has hunks beyond that, the first and last rows that were drawn.
local reach = {}

local function mark(buffer, row, column, options)
  options.strict = false
  return api.nvim_buf_set_extmark(buffer, namespace, row, column, options)
end

local function height(hunk)
  return hunk.status == "stale" and 0 or #text.lines(hunk.old)
end

--- The row, from 0, at which a hunk starts now. The state lags behind typing; its extmark does not.
function M.row(buffer, hunk)
  local known = vim.tbl_get(drawn, buffer, hunk.id)
  local place = known and api.nvim_buf_get_extmark_by_id(buffer, namespace, known.anchor, {})
  if place and place[1] then
    return place[1]
  end
  return hunk.range.start.line
end

--- The first and last lines, from 1, that stand for a hunk. An insertion has both its neighbours.
function M.lines(buffer, hunk)
  local row, last = M.row(buffer, hunk), api.nvim_buf_line_count(buffer)
  if hunk.kind ~= "edit" or vim.b[buffer].assay_hunk then
    return 1, (hunk.kind == "move" or hunk.kind == "mode") and 1 or last
  elseif height(hunk) == 0 then
    return math.min(math.max(row, 1), last), math.min(row + 1, last)
  end
  return math.min(row + 1, last), math.min(row + height(hunk), last)
end

--- A hunk that is drawn on this line, from 1.
function M.hunk_at(buffer, line)
  for _, known in pairs(drawn[buffer] or {}) do
    local first, last = M.lines(buffer, known.hunk)
    if first <= line and line <= last then
      return known.hunk
    end
  end
end

local function text_width(buffer)
  local width = vim.o.columns
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    local info = vim.fn.getwininfo(window)[1]
    -- The sign column may be about to open.
    width = math.min(width, info.width - info.textoff - 2)
  end
  return math.max(width, 20)
end

local function lay_out(buffer, hunk, width)
  local new = hunk.kind == "edit" and text.lines(hunk.new) or {}
  local look = { width = width, tabstop = vim.bo[buffer].tabstop, group = "AssayMuted" }
  local removed = {}
  if hunk.status ~= "stale" then
    removed, look.words = words.changed(text.lines(hunk.old), new)
    look.group, look.syntax = "AssayAdd", syntax.spans(new, vim.bo[buffer].filetype)
    look.notes = vim.tbl_map(function()
      return { "  " .. wording.BAR .. "not run", "AssayUncovered" }
    end, wording.unrun(hunk))
  end
  return { removed = removed, added = virtual_lines.of(new, look) }
end

local function paint(buffer, row, count, group, sign)
  if count > 0 then
    mark(buffer, row, 0, { end_row = row + count, hl_group = group, hl_eol = true, priority = 150 })
    mark(
      buffer,
      row,
      0,
      { end_row = row + count - 1, sign_text = sign, sign_hl_group = group .. "Sign" }
    )
  end
end

--- A sign beside each line that no test runs, for a hunk whose new lines begin at `row`.
local function mark_unrun(buffer, row, hunk)
  local sign = { sign_text = wording.BAR, sign_hl_group = "AssayUncovered", priority = 4097 }
  for line in pairs(wording.unrun(hunk)) do
    mark(buffer, row + line - 1, 0, sign)
  end
end

--- Lines above a buffer's first stay out of sight until the window is scrolled up to them.
function M.reveal_top(buffer)
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    api.nvim_win_call(window, function()
      local above = api.nvim_win_text_height(window, { start_row = 0, end_row = 0 }).fill
      if vim.fn.line("w0") == 1 then
        vim.fn.winrestview({ topfill = math.min(above, api.nvim_win_get_height(window) - 1) })
      end
    end)
  end
end

local function draw_hunk(buffer, hunk, notes, row, layout, width)
  if vim.b[buffer].assay_hunk then
    mark(
      buffer,
      api.nvim_buf_line_count(buffer) - 1,
      0,
      { virt_lines = virtual_lines.flow(notes, width) }
    )
    return false
  end
  local rows = vim.list_extend(vim.list_slice(layout.added), virtual_lines.flow(notes, width))
  if hunk.kind == "create" then
    local count = vim.b[buffer].assay_file and api.nvim_buf_line_count(buffer) or 0
    paint(buffer, 0, count, "AssayAdd", "+")
    mark_unrun(buffer, 0, count > 0 and hunk or {})
  else
    paint(buffer, row, height(hunk), "AssayDelete", "-")
  end
  for _, span in ipairs(layout.removed) do
    local options = { end_col = span.to, hl_group = "AssayDeleteWord", priority = 151 }
    mark(buffer, row + span.row - 1, span.from - 1, options)
  end
  local after = hunk.kind == "edit" and row + height(hunk) or 0
  if after == 0 and #layout.added == 0 and rows[1] then
    rows[1][1][1] = "╭─ "
  end
  mark(buffer, math.max(math.min(after, api.nvim_buf_line_count(buffer)) - 1, 0), 0, {
    virt_lines = rows,
    virt_lines_above = after == 0,
  })
  return after == 0
end

--- The evidence on the user's own changes goes beside their lines, so that it moves none.
local function draw_findings(buffer, findings)
  for _, found in ipairs(findings) do
    for index, chunk in ipairs(wording.evidence(found)) do
      mark(buffer, found.sentences[index].line - 1, 0, { virt_text = { { " " }, chunk } })
    end
    mark_unrun(buffer, found.line - 1, found)
  end
end

--- The first and last rows that the buffer's windows show.
local function in_view(buffer)
  local first, last = math.huge, -1
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    first, last =
      math.min(first, vim.fn.line("w0", window)), math.max(last, vim.fn.line("w$", window))
  end
  return first, last
end

--- Whether a window has scrolled close to hunks that were left out.
function M.has_scrolled_away()
  for buffer, rows in pairs(reach) do
    local first, last = in_view(buffer)
    if first - MARGIN / 2 < rows[1] or last + MARGIN / 2 > rows[2] then
      return true
    end
  end
  return false
end

function M.draw(buffer)
  local findings = state.findings_in(buffer)
  local entries, before = state.hunks_in(buffer), drawn[buffer] or {}
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  drawn[buffer] = #entries + #findings > 0 and {} or nil
  draw_findings(buffer, findings)
  local width, at_top, told = text_width(buffer), false, {}
  local first, last = in_view(buffer)
  first, last, reach[buffer] = first - MARGIN, last + MARGIN, nil
  local look = table.concat({ width, vim.bo[buffer].tabstop, vim.bo[buffer].filetype }, " ")
  for _, entry in ipairs(entries) do
    local hunk, row = entry.hunk, entry.hunk.range.start.line
    if
      hunk.kind == "edit"
      and not hunk.apart
      and (row > last or hunk.range["end"].line < first)
    then
      reach[buffer] = { first, last }
    else
      local key, known = hunk.status .. look .. table.concat(hunk.uncovered or {}), before[hunk.id]
      local layout = known and known.key == key and known.layout or lay_out(buffer, hunk, width)
      local notes = wording.notes(hunk, entry.task, not told[entry.task])
      at_top = draw_hunk(buffer, hunk, notes, row, layout, width) or at_top
      local anchor = mark(buffer, row, 0, {})
      drawn[buffer][hunk.id] = { hunk = hunk, key = key, layout = layout, anchor = anchor }
    end
    told[entry.task] = told[entry.task] or hunk.status == "pending"
  end
  if at_top then
    M.reveal_top(buffer)
  end
end

--- Draws in every window's buffer. A hidden one is drawn when it is shown.
function M.draw_visible()
  local visible = {}
  for _, window in ipairs(api.nvim_list_wins()) do
    visible[api.nvim_win_get_buf(window)] = true
  end
  for buffer in pairs(drawn) do
    if not visible[buffer] then
      drawn[buffer], reach[buffer] = nil, nil
      if api.nvim_buf_is_valid(buffer) then
        api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
      end
    end
  end
  for buffer in pairs(visible) do
    M.draw(buffer)
  end
end

return M
