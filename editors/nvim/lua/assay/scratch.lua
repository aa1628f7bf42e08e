-- Buffers that show the server's text. They are never read from or written to a file.
local text = require("assay.text")

local api = vim.api
local M = {}

--- The buffer with exactly this name. `bufnr()` would read the name as a pattern.
function M.find(name)
  return vim.iter(api.nvim_list_bufs()):find(function(buffer)
    return api.nvim_buf_get_name(buffer) == name
  end)
end

local function fill(buffer, lines)
  if not vim.deep_equal(api.nvim_buf_get_lines(buffer, 0, -1, false), lines) then
    vim.bo[buffer].modifiable = true
    api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  end
  vim.bo[buffer].modifiable = false
end

--- The read-only buffer `assay://name`, holding `content`.
function M.buffer(name, content, filetype)
  name = "assay://" .. text.one_line(name)
  local buffer = M.find(name)
  -- One that a session brought back has only the name.
  if buffer and not (api.nvim_buf_is_loaded(buffer) and vim.b[buffer].assay_scratch) then
    api.nvim_buf_delete(buffer, { force = true })
    buffer = nil
  end
  if not buffer then
    buffer = api.nvim_create_buf(false, true)
    vim.b[buffer].assay_scratch = true
    vim.bo[buffer].modeline = false
    vim.bo[buffer].undolevels = -1
    api.nvim_buf_set_name(buffer, name)
  end
  fill(buffer, text.lines(content))
  if filetype and vim.bo[buffer].filetype ~= filetype then
    vim.bo[buffer].filetype = filetype
  end
  return buffer
end

--- Shows a buffer in a split that `q` closes, whole if two thirds of the screen can hold it.
--- Returns the window, which is entered unless the cursor is to `stay`.
function M.open(buffer, stay)
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = api.nvim_open_win(buffer, false, { split = "below", win = -1 })
  end
  if not stay then
    api.nvim_set_current_win(window)
  end
  vim.wo[window][0].conceallevel = 0
  local needed = api.nvim_win_text_height(window, {}).all + 1
  api.nvim_win_set_height(window, math.min(needed, math.floor(vim.o.lines * 2 / 3)))
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer, nowait = true })
  return window
end

return M
