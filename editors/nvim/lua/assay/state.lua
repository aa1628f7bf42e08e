-- The server's latest state, and look-ups in it.
local M = {}

local EMPTY = { revision = -1, tasks = {}, checks = {}, questions = {} }

M.current = EMPTY

--- Turns JSON's nulls into nil, in place.
function M.without_nulls(value)
  if type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = M.without_nulls(item)
    end
  end
  if value ~= vim.NIL then
    return value
  end
end

local function real(path)
  return vim.fs.normalize(vim.uv.fs_realpath(path) or path, { expand_env = false })
end

local live_ran_last = false

--- Takes a new state, or nil once the server has gone.
function M.set(state)
  M.current = M.without_nulls(state) or EMPTY
  for _, run in ipairs(M.current.checks) do
    live_ran_last = live_ran_last or run.checking
  end
  for _, task in ipairs(M.current.tasks) do
    live_ran_last = live_ran_last and task.outcome ~= nil and not task.checking
    for _, hunk in ipairs(task.hunks) do
      hunk.file = real(vim.uri_to_fname(hunk.uri))
    end
  end
end

--- The real path of the file that a buffer holds, or that it previews.
function M.file(buffer)
  local name = vim.b[buffer].assay_file
    or vim.bo[buffer].buftype == "" and vim.api.nvim_buf_get_name(buffer)
  if name and name ~= "" and not name:find("^%a[%w+.-]+://") then
    return real(name)
  end
end

local visited

function M.note_visit()
  visited = M.file(0) or visited
end

--- The file that the user is working on: the current one, or the last before a side window.
function M.here()
  return M.file(0) or visited or real(vim.fn.getcwd())
end

--- The last of `items` whose root holds the user's file.
local function nearby(items)
  local here = M.here()
  return vim.iter(items):rfind(function(item)
    return vim.fs.relpath(real(vim.uri_to_fname(item.root)), here) ~= nil
  end)
end

--- The task that commands mean: this project's running one, its latest, or else the latest of all.
function M.task()
  local tasks = M.current.tasks
  local running = vim.tbl_filter(function(task)
    return not task.outcome and task.phase ~= "queued"
  end, tasks)
  return nearby(running) or nearby(tasks) or tasks[#tasks]
end

--- This project's last run of the checks on live text.
function M.checks()
  return nearby(M.current.checks)
end

--- Whether that run is fresher news than the task.
function M.checks_are_latest()
  local task = M.task()
  return not task or live_ran_last and #task.hunks == 0
end

--- Each hunk to review as `{ hunk, task }`, by file and line.
function M.hunks()
  local found = {}
  for _, task in ipairs(M.current.tasks) do
    for _, hunk in ipairs(task.hunks) do
      table.insert(found, { hunk = hunk, task = task, order = #found })
    end
  end
  table.sort(found, function(a, b)
    if a.hunk.file ~= b.hunk.file then
      return a.hunk.file < b.hunk.file
    end
    local gap = a.hunk.range.start.line - b.hunk.range.start.line
    return gap < 0 or gap == 0 and a.order < b.order
  end)
  return found
end

--- The hunks of the file in `buffer`.
function M.hunks_in(buffer)
  local file = M.file(buffer)
  return vim.tbl_filter(function(entry)
    return entry.hunk.file == file
  end, M.hunks())
end

return M
