-- The keys of the conversation's buffer.
local answers = require("assay.answers")
local canvas = require("assay.conversation.canvas")
local messages = require("assay.messages")
local places = require("assay.places")
local state = require("assay.state")

local M = {}

local NAME = "[%w_./\\@+\128-\255-]+"

--- These set the agent to work, so the conversation follows it, as after a message.
local FOLLOWED = { opinion = true, ["opinion-send"] = true, ["write-test"] = true }

local function perform(name, owner)
  require("assay.command").perform(name, "", nil, owner)
end

--- Goes to a file, or to the proposal of one that does not exist yet. Returns whether it could.
local function visit(path, line)
  local found = vim.uv.fs_stat(path)
  if found and found.type == "file" then
    places.go(vim.fn.bufadd(path), line or 1)
    return true
  end
  for _, entry in ipairs(state.hunks()) do
    if entry.hunk.file == state.real(path) then
      places.go_to_hunk(entry.hunk)
      return true
    end
  end
  return false
end

--- Tries each name from the cursor on, with a line number as in `a.py:3` or `"a.py", line 3`.
local function visit_name()
  local line, column, task = vim.fn.getline("."), vim.fn.col("."), state.shown()
  local root = task and vim.uri_to_fname(task.root) or state.root()
  for name, after in line:gmatch("(" .. NAME .. ")()") do
    local number = line:match("^:(%d+)", after) or line:match('^", line (%d+)', after)
    local path = name:gsub("^@", ""):gsub("%.+$", "")
    path = vim.fn.isabsolutepath(path) == 1 and path or vim.fs.joinpath(root, path)
    if after > column and visit(path, tonumber(number)) then
      return true
    end
  end
  return false
end

local function go_to_file()
  local row = canvas.row(vim.fn.line("."))
  local place = row.place or row.file
  if row.hunks and row.hunks[1] then
    places.go_to_hunk(row.hunks[1])
  elseif not (place and visit(vim.uri_to_fname(place.uri), place.line) or visit_name()) then
    messages.reply("No file is named here.")
  end
end

local function activate()
  local row = canvas.row(vim.fn.line("."))
  if row.choice then
    answers.give(row.question, row.choice)
  elseif row.remedy then
    require("assay.remedies").take(row.remedy)
  elseif row.command then
    perform(row.command, row.owner)
    if FOLLOWED[row.command] then
      require("assay.conversation").follow()
    end
  elseif row.artifact then
    require("assay.documents").show({ what = "artifact", path = row.artifact })
  elseif row.task then
    require("assay.tasks").open(row.task)
  elseif vim.fn.foldlevel(".") > 0 and not row.hunks then
    vim.cmd("normal! za")
  else
    go_to_file()
  end
end

local function rewind()
  local moment = canvas.row(vim.fn.line(".")).moment
  if moment then
    require("assay.rewind").to(moment.task, moment.seq)
  else
    perform("rewind")
  end
end

local function to_heading(step)
  for line = vim.fn.line(".") + step, step > 0 and vim.fn.line("$") or 1, step do
    if canvas.row(line).heading then
      return vim.cmd("normal! " .. line .. "G")
    end
  end
end

function M.bind(buffer)
  local function map(keys, description, action, argument)
    for key in vim.gsplit(keys, " ") do
      vim.keymap.set("n", key, function()
        action(argument)
      end, { buffer = buffer, nowait = true, desc = "Assay: " .. description })
    end
  end
  map("<CR>", "open or choose this", activate)
  map("gf gF", "go to this file", go_to_file)
  map("]]", "next heading", to_heading, 1)
  map("[[", "previous heading", to_heading, -1)
  map("i a o I A", "type a message", perform, "chat")
  map("ga", "accept these hunks", perform, "accept")
  map("gr", "reject these hunks", perform, "reject-why")
  map("gc", "comment on these hunks", perform, "comment")
  map("gu", "rewind to this message or attempt", rewind)
  map("gs", "switch to the next task", perform, "switch")
  map("<C-c>", "stop the task", perform, "cancel")
  map("q", "close the conversation", perform, "plan")
end

return M
