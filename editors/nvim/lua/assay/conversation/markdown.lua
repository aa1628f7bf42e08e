-- One message as rows. Each is read by itself, so that none can restyle what follows it.
local syntax = require("assay.syntax")
local text = require("assay.text")

local M = {}

local INDENT = { "  " }

--- Spans by language and source. A streaming message is laid out again many times a second.
local known = setmetatable({}, { __mode = "v" })

local function spans(lines, language)
  local key = language .. "\n" .. table.concat(lines, "\n")
  local found = known[key] or syntax.spans(lines, language)
  known[key] = found
  return found
end

--- Headings are Assay's alone, so a message's own become bold text.
local function prose(line)
  local heading = line:match("^%s*#+%s+(.-)[%s#]*$")
  if heading and heading ~= "" then
    line = ("**%s**"):format((heading:gsub("%*%*", "")))
  elseif line:find("^%s*[-=]+%s*$") then
    return { INDENT, { "───", "AssayMuted" } }
  end
  return { INDENT, { line }, spans = line:find("[`*_~<[]") and spans({ line }, "markdown_inline") }
end

local function fence_row(marks, label)
  return { INDENT, { marks, conceal = true }, { label, "AssayMuted" }, line = "AssayCode" }
end

local function add_code(rows, fence)
  local name = fence.label:match("^[%w_+]*"):lower()
  local language = vim.filetype.match({ filename = "code." .. name }) or name
  local found, first = spans(fence.lines, language), #rows + 1
  table.insert(rows, fence_row(fence.marks, fence.label))
  rows[first].cached = found
  for _, line in ipairs(fence.lines) do
    table.insert(rows, { INDENT, { line }, line = "AssayCode", spans = {} })
  end
  for _, span in ipairs(found) do
    table.insert(rows[first + span.row].spans, span)
  end
  table.insert(rows, fence_row(fence.marks, ""))
end

function M.rows(message)
  local rows, fence = {}, nil
  for _, raw in ipairs(text.lines(vim.trim(message))) do
    local line = text.visible(raw)
    local marks, label = line:match("^%s*(```+)%s*([^`]*)$")
    if not marks then
      marks, label = line:match("^%s*(~~~+)%s*(.*)$")
    end
    if fence and label == "" and vim.startswith(marks, fence.marks) then
      add_code(rows, fence)
      fence = nil
    elseif fence then
      table.insert(fence.lines, line)
    elseif marks then
      fence = { marks = marks, label = label, lines = {} }
    else
      table.insert(rows, prose(line))
    end
  end
  if fence then
    add_code(rows, fence)
  end
  return rows
end

return M
