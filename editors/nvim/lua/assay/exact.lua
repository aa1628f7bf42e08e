-- Applies text edits exactly. Neovim's own function can leave a blank line at the end of a file,
-- and never changes the final newline or chooses a new file's line endings.
local api = vim.api
local M = {}

--- Whether the server takes the file for empty. An attached buffer always has a line.
local function is_empty(buffer)
  return api.nvim_buf_call(buffer, vim.fn.wordcount).bytes == 0
    and #vim.lsp.get_clients({ name = "assay", bufnr = buffer }) == 0
end

local function offset(buffer, position, encoding)
  local line = api.nvim_buf_get_lines(buffer, position.line, position.line + 1, false)[1]
  if not line then
    return math.huge
  end
  local column = vim.str_byteindex(line, encoding, position.character, false)
  return api.nvim_buf_get_offset(buffer, position.line) + column
end

--- The buffer's text after `edits`, which are in order, with "\n" for every line ending.
local function outcome(buffer, edits, encoding)
  local before = table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
  if vim.bo[buffer].endofline and not is_empty(buffer) then
    before = before .. "\n"
  end
  local parts, done = {}, 0
  for _, edit in ipairs(edits) do
    table.insert(
      parts,
      before:sub(done + 1, math.min(offset(buffer, edit.range.start, encoding), #before))
    )
    table.insert(parts, (edit.newText:gsub("\r\n", "\n")))
    done = math.min(offset(buffer, edit.range["end"], encoding), #before)
  end
  return table.concat(parts) .. before:sub(done + 1)
end

local function mend_lines(buffer, wanted)
  local lines, same = api.nvim_buf_get_lines(buffer, 0, -1, true), 0
  while same < #wanted and lines[same + 1] == wanted[same + 1] do
    same = same + 1
  end
  if same < math.max(#lines, #wanted) then
    api.nvim_buf_set_lines(buffer, same, -1, true, vim.list_slice(wanted, same + 1))
  end
end

--- Returns whether it changed 'endofline' or 'fileformat', of which Neovim tells no server.
function M.apply(buffer, edits, annotations, encoding)
  local options, tick = vim.bo[buffer], vim.b[buffer].changedtick
  local text, format = outcome(buffer, edits, encoding), options.fileformat
  if is_empty(buffer) and edits[1] then
    format = edits[1].newText:find("\r\n") and "dos" or "unix"
  end
  vim.lsp.util.apply_text_edits(edits, buffer, encoding, annotations)
  if vim.b[buffer].changedtick == tick then
    return false -- The user said No to a confirmation.
  end
  local ended = vim.endswith(text, "\n")
  mend_lines(buffer, vim.split(ended and text:sub(1, -2) or text, "\n", { plain = true }))
  local reshaped = options.endofline ~= ended or options.fileformat ~= format
  options.endofline, options.fileformat = ended, format
  return reshaped
end

return M
