-- The server's latest state, and look-ups in it.
local M = {}

local EMPTY = { revision = -1, roots = {}, tasks = {}, checks = {}, questions = {} }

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

function M.real(path)
  return vim.fs.normalize(vim.uv.fs_realpath(path) or path, { expand_env = false })
end

local real = M.real
local by_place = {}

--- The id of the task that the user last set to work or opened. False asks for a new one.
local chosen

function M.choose(id)
  chosen = id
end

function M.by_id(items)
  local found = {}
  for _, item in ipairs(items) do
    found[item.id] = item
  end
  return found
end

local function sort_hunks()
  by_place = {}
  for _, task in ipairs(M.current.tasks) do
    for _, hunk in ipairs(task.hunks) do
      table.insert(by_place, { hunk = hunk, task = task, order = #by_place })
    end
  end
  table.sort(by_place, function(a, b)
    if a.hunk.file ~= b.hunk.file then
      return a.hunk.file < b.hunk.file
    end
    local gap = a.hunk.range.start.line - b.hunk.range.start.line
    return gap < 0 or gap == 0 and a.order < b.order
  end)
end

--- A task as it was sent, with each hunk that is only an id taken from what it `was`.
local function completed(task, was)
  local known, files = M.by_id(was and was.hunks or {}), {}
  for index, hunk in ipairs(task.hunks) do
    if type(hunk) == "string" then
      task.hunks[index] = known[hunk]
    else
      files[hunk.uri] = files[hunk.uri] or real(vim.uri_to_fname(hunk.uri))
      hunk.file = files[hunk.uri]
      -- A notebook or a binary file is reviewed by its `preview`, in a buffer of its own.
      hunk.apart = hunk.preview ~= nil and hunk.kind ~= "mode"
    end
  end
  if not task.outcome and (not was or was.outcome) then
    chosen = task.id
  end
  return task
end

--- Takes the server's `assay/changes`, or nil once the server has gone.
function M.set(changes)
  local before = M.by_id(M.current.tasks)
  M.current = M.without_nulls(changes) or EMPTY
  for _, root in ipairs(M.current.roots) do
    root.folder = real(vim.uri_to_fname(root.root))
  end
  for _, run in ipairs(M.current.checks) do
    for _, found in ipairs(run.hunks) do
      found.file = real(vim.uri_to_fname(found.uri))
    end
  end
  for index, sent in ipairs(M.current.tasks) do
    local task = type(sent) == "string" and before[sent] or completed(sent, before[sent.id])
    M.current.tasks[index] = task
  end
  sort_hunks()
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

function M.root_of(file)
  return vim.fs.root(file, function(name)
    return name == "assay.toml" or name == ".git"
  end)
end

--- The project that the user is working in.
function M.root()
  return M.root_of(M.here() .. "/_") or vim.fn.getcwd()
end

--- The server's entry for the innermost root that holds the user's file.
function M.place()
  local here, found = M.here(), nil
  for _, root in ipairs(M.current.roots) do
    if vim.fs.relpath(root.folder, here) and #root.folder > #(found and found.folder or "") then
      found = root
    end
  end
  return found
end

--- The last of `items` that belongs to that root.
local function nearby(items)
  local place = M.place()
  return vim.iter(items):rfind(function(item)
    return place ~= nil and item.root == place.root
  end)
end

function M.is_running(task)
  return not task.outcome
end

function M.has_hunks(task)
  return #task.hunks > 0
end

function M.is_open(task)
  return M.is_running(task) or M.has_hunks(task)
end

--- The task that commands and the statusline mean: this project's chosen one, or the one in the
--- server's focus. Only from a file of no project can it be another project's.
function M.task()
  local tasks, place = M.current.tasks, M.place()
  local by_id = M.by_id(tasks)
  local own = nearby({ by_id[chosen] }) or place and by_id[place.focus] or nearby(tasks)
  if own or M.root_of(M.here() .. "/_") then
    return own
  end
  return by_id[chosen] or tasks[#tasks]
end

--- The tasks of that task's project which are `wanted`.
function M.tasks(wanted)
  local current = M.task()
  return vim.tbl_filter(function(task)
    return current ~= nil and task.root == current.root and wanted(task)
  end, M.current.tasks)
end

--- Whether another task of the same project is `wanted`.
function M.has_rival(task, wanted)
  return vim.iter(M.current.tasks):any(function(each)
    return each ~= task and each.root == task.root and wanted(each)
  end)
end

--- The task in the conversation, unless the user has asked for a new one.
function M.shown()
  return chosen ~= false and M.task() or nil
end

--- The open question that belongs in the conversation.
function M.question()
  local task = M.shown()
  return vim.iter(M.current.questions):find(function(question)
    return not question.task or task ~= nil and question.task == task.id
  end)
end

--- This project's last run of the checks on live text.
function M.checks()
  return nearby(M.current.checks)
end

--- Whether that run is fresher news than the task.
function M.checks_are_latest()
  local place = M.place()
  return not M.task() or place ~= nil and not place.focus
end

--- Each hunk to review as `{ hunk, task }`, by file and line.
function M.hunks()
  return by_place
end

--- The evidence on the user's own changes to the file in `buffer`.
function M.findings_in(buffer)
  local file, findings = M.file(buffer), {}
  for _, run in ipairs(M.current.checks) do
    for _, found in ipairs(run.hunks) do
      findings[#findings + 1] = found.file == file and found or nil
    end
  end
  return findings
end

--- The hunks of the file in `buffer`.
function M.hunks_in(buffer)
  local file, only = M.file(buffer), vim.b[buffer].assay_hunk
  return vim.tbl_filter(function(entry)
    return entry.hunk.file == file and entry.hunk.id == (only or entry.hunk.id)
  end, M.hunks())
end

return M
