-- Colours for text that is in no buffer.
local api = vim.api
local M = {}

local NOT_COLOURS = { spell = true, nospell = true }

--- Vim's own syntax files are asked about each byte, which is too slow for more.
local MOST_BYTES = 4000

local function by_parser(lines, language)
  local source, spans = table.concat(lines, "\n"), {}
  local query = vim.treesitter.query.get(language, "highlights")
  local tree = vim.treesitter.get_string_parser(source, language):parse()[1]
  for id, node in query:iter_captures(tree:root(), source) do
    local name = query.captures[id]
    if not NOT_COLOURS[name] and not vim.startswith(name, "_") then
      local first, from, last, to = node:range()
      for row = first, math.min(last, #lines - 1) do
        table.insert(spans, {
          row = row + 1,
          from = row == first and from + 1 or 1,
          to = row == last and to or #lines[row + 1],
          group = ("@%s.%s"):format(name, language),
          conceal = name == "conceal",
        })
      end
    end
  end
  return spans
end

local workbench

local function by_syntax_file(lines, filetype)
  if not (workbench and api.nvim_buf_is_loaded(workbench)) then
    workbench = api.nvim_create_buf(false, true)
    vim.bo[workbench].modeline, vim.bo[workbench].undolevels = false, -1
  end
  api.nvim_buf_set_lines(workbench, 0, -1, false, lines)
  if vim.bo[workbench].syntax ~= filetype then
    vim.bo[workbench].syntax = filetype
  end
  local spans = {}
  api.nvim_buf_call(workbench, function()
    for row, line in ipairs(lines) do
      local previous = 0
      for at = 1, #line do
        local id = vim.fn.synID(row, at, 1)
        if id ~= 0 and id == previous then
          spans[#spans].to = at
        elseif id ~= 0 then
          table.insert(
            spans,
            { row = row, from = at, to = at, group = vim.fn.synIDattr(id, "name") }
          )
        end
        previous = id
      end
    end
  end)
  return spans
end

--- A list of `{ row, from, to, group }`, later ones on top. Neovim comes with few parsers.
function M.spans(lines, filetype)
  if #lines == 0 or not filetype:find("^[%w_]+$") then
    return {}
  end
  local parsed, spans = pcall(by_parser, lines, vim.treesitter.language.get_lang(filetype))
  if parsed then
    return spans
  end
  return #table.concat(lines) <= MOST_BYTES and by_syntax_file(lines, filetype) or {}
end

return M
