-- The buffer in which a hunk is reviewed, and the way there.
local inline = require("assay.inline")
local scratch = require("assay.scratch")
local state = require("assay.state")

local api = vim.api
local M = {}

--- The buffer of each new file, or hunk that is shown apart, that has been looked at, by hunk id.
local previews = {}

local function preview(hunk)
  -- An empty buffer under the real name would tell the server that the file exists.
  local filetype = hunk.apart and "diff" or vim.filetype.match({ filename = hunk.file })
  local content = hunk.apart and hunk.preview or hunk.new
  local buffer = scratch.buffer(hunk.id .. "/" .. hunk.path, content, filetype)
  vim.b[buffer].assay_file, vim.b[buffer].assay_hunk = hunk.file, hunk.apart and hunk.id or nil
  previews[hunk.id] = buffer
  return buffer
end

function M.buffer(hunk)
  local missing = not vim.uv.fs_stat(hunk.file) and not scratch.find(hunk.file)
  if hunk.kind == "create" or hunk.apart or missing then
    return preview(hunk)
  end
  return vim.fn.bufadd(hunk.file)
end

local function holds_files(window)
  local buffer = api.nvim_win_get_buf(window)
  return api.nvim_win_get_config(window).relative == ""
    and not vim.wo[window].winfixbuf
    and (vim.bo[buffer].buftype == "" or vim.b[buffer].assay_file ~= nil)
end

--- Shows `line` of `buffer` in a window that is meant for files.
function M.go(buffer, line)
  local windows = { api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  vim.list_extend(windows, api.nvim_tabpage_list_wins(0))
  local window = vim.iter(windows):find(function(each)
    return each ~= 0 and holds_files(each)
  end)
  api.nvim_set_current_win(window or api.nvim_open_win(buffer, false, { split = "left", win = -1 }))
  vim.cmd("normal! m'")
  api.nvim_set_current_buf(buffer)
  vim.bo[buffer].buflisted = vim.bo[buffer].buftype == ""
  api.nvim_win_set_cursor(0, { math.max(math.min(line, api.nvim_buf_line_count(buffer)), 1), 0 })
  vim.cmd("normal! ^zvzz")
end

--- The line, from 1, on which the cursor lands for a hunk.
function M.line(buffer, hunk)
  if not api.nvim_buf_is_loaded(buffer) then
    return hunk.range.start.line + 1
  end
  local first, last = inline.lines(buffer, hunk)
  return hunk.kind == "edit" and hunk.old == "" and last or first
end

function M.go_to_hunk(hunk)
  local buffer = M.buffer(hunk)
  M.go(buffer, M.line(buffer, hunk))
  inline.draw(buffer)
end

--- Gives a buffer's windows another to show, since deleting the buffer would close them.
function M.vacate(buffer, successor)
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    local alternate = api.nvim_win_call(window, function()
      return vim.fn.bufnr("#")
    end)
    local usable = alternate ~= buffer and vim.fn.buflisted(alternate) == 1
    api.nvim_win_set_buf(
      window,
      successor or usable and alternate or api.nvim_create_buf(true, false)
    )
  end
end

--- Closes previews of hunks that are gone. Their windows show the newer proposal or the real file.
function M.retire_previews()
  local pending, proposed = {}, {}
  for _, entry in ipairs(state.hunks()) do
    pending[entry.hunk.id], proposed[entry.hunk.file] = true, entry.hunk
  end
  for id, buffer in pairs(vim.deepcopy(previews)) do
    if not pending[id] then
      previews[id] = nil
      if api.nvim_buf_is_loaded(buffer) then
        local file = vim.b[buffer].assay_file
        if vim.fn.win_findbuf(buffer)[1] then
          local real = not vim.b[buffer].assay_hunk and vim.uv.fs_stat(file) and vim.fn.bufadd(file)
          M.vacate(buffer, proposed[file] and M.buffer(proposed[file]) or real)
        end
        api.nvim_buf_delete(buffer, { force = true })
      end
    end
  end
end

return M
