-- Tree-sitter colours for text that is in no buffer.
local M = {}

local NOT_COLOURS = { spell = true, nospell = true, conceal = true }

local function captures(lines, language)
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
        })
      end
    end
  end
  return spans
end

--- A list of `{ row, from, to, group }`, later ones on top. It is empty without a parser.
function M.spans(lines, filetype)
  local parsed, spans = pcall(captures, lines, vim.treesitter.language.get_lang(filetype))
  return parsed and spans or {}
end

return M
