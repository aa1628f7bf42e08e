-- Lays text out as virtual lines, which Neovim neither wraps nor fills to the window's edge.
local text = require("assay.text")

local M = {}

local CHARACTER = "[^\128-\191][\128-\191]*"

--- For each row, the highlight of each byte that a span covers.
local function by_byte(spans, group)
  local rows = vim.defaulttable(function()
    return {}
  end)
  for _, span in ipairs(spans or {}) do
    for at = span.from, span.to do
      rows[span.row][at] = span.group or group
    end
  end
  return rows
end

local function lay_out(line, look, colours, emphasis, note, rows)
  local chunks, used, column = {}, 0, 0
  local function end_row()
    table.insert(chunks, { (" "):rep(vim.o.columns - used), look.group })
    table.insert(rows, chunks)
    chunks, used = {}, 0
  end
  for at, character in line:gmatch("()(" .. CHARACTER .. ")") do
    local shown = character == "\t" and (" "):rep(look.tabstop - column % look.tabstop)
      or text.visible(character)
    local cells = vim.api.nvim_strwidth("x" .. shown) - 1
    if used + cells > look.width then
      end_row()
    end
    local last, background, colour = chunks[#chunks], emphasis[at] or look.group, colours[at]
    if last and last[2][#last[2]] == background and last[2][#last[2] - 1] == colour then
      last[1] = last[1] .. shown
    else
      table.insert(chunks, { shown, colour and { colour, background } or { background } })
    end
    used, column = used + cells, column + cells
  end
  if note then
    local cells = vim.api.nvim_strwidth(note[1])
    if used + cells > look.width then
      end_row()
    end
    table.insert(chunks, { note[1], { look.group, note[2] } })
    used = used + cells
  end
  end_row()
end

--- `look` has `width`, `tabstop` and `group`, and optionally the spans `syntax` and `words`.
--- Its `notes` are chunks to put after some of the lines, by their numbers.
function M.of(lines, look)
  local colours, emphasis = by_byte(look.syntax), by_byte(look.words, "AssayAddWord")
  local rows = {}
  for row, line in ipairs(lines) do
    lay_out(line, look, colours[row], emphasis[row], (look.notes or {})[row], rows)
  end
  return rows
end

--- Chunks side by side, on as many lines as they need.
function M.flow(chunks, width)
  local rows, used = {}, math.huge
  for _, chunk in ipairs(chunks) do
    local cells = vim.api.nvim_strwidth(chunk[1]) + 3
    if used + cells > width then
      table.insert(rows, { { #rows == 0 and "╰─ " or "   ", "AssayMuted" }, chunk })
      used = cells
    else
      vim.list_extend(rows[#rows], { { " · ", "AssayMuted" }, chunk })
      used = used + cells
    end
  end
  return rows
end

return M
