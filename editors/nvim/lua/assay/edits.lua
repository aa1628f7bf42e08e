-- Applies an accepted edit: as one undo step, to the byte, and saved if nothing else was unsaved.
local client = require("assay.client")
local config = require("assay.config")
local exact = require("assay.exact")
local messages = require("assay.messages")
local places = require("assay.places")

local api = vim.api
local M = {}

local function close_undo_step(buffer)
  api.nvim_buf_call(buffer, function()
    vim.cmd("noautocmd let &l:undolevels = &l:undolevels")
  end)
end

--- Runs `write` with no formatter and no added newline, so the file gets the checked bytes.
local function verbatim(buffer, write)
  local ignored, fixes = vim.o.eventignore, vim.bo[buffer].fixendofline
  vim.opt.eventignore:append("BufWritePre")
  vim.bo[buffer].fixendofline = false
  local done, problem = pcall(write)
  vim.o.eventignore, vim.bo[buffer].fixendofline = ignored, fixes
  assert(done, problem)
end

local function save(buffer)
  local saved, problem = pcall(verbatim, buffer, function()
    api.nvim_buf_call(buffer, function()
      vim.cmd("silent write")
    end)
  end)
  if not saved then
    local reason = problem:match("E%d+:.*") or problem
    messages.news("Accepted, but not saved. " .. reason, vim.log.levels.WARN)
  end
end

--- Neovim lets some outdated edits through, and says that it applied those it skips.
local function refuse_if_outdated(buffer, document, connection)
  local tick = vim.b[buffer].changedtick
  if not vim.bo[buffer].modified then
    vim.cmd("silent checktime " .. buffer)
  end
  local outdated = tick ~= vim.b[buffer].changedtick
  if type(document.version) == "number" then
    outdated = outdated or document.version ~= vim.lsp.util.buf_versions[buffer]
  elseif not connection.attached_buffers[buffer] then
    outdated = outdated or vim.bo[buffer].modified
  end
  if outdated then
    error("the file has changed", 0)
  end
end

--- Undoing an accept leaves the buffer modified, though the user has typed nothing in it.
local function holds_nothing_unsaved(buffer)
  local digest = vim.fn.sha256(vim.json.encode(api.nvim_buf_get_lines(buffer, 0, -1, false)))
  local known = vim.b[buffer].assay_saved_texts or {}
  if not vim.bo[buffer].modified then
    known[digest] = true
    vim.b[buffer].assay_saved_texts = known
  end
  return known[digest] == true
end

local function edit_text(change, annotations, connection)
  local buffer = vim.uri_to_bufnr(change.textDocument.uri)
  vim.fn.bufload(buffer)
  vim.bo[buffer].buflisted = true
  refuse_if_outdated(buffer, change.textDocument, connection)
  local was_saved = holds_nothing_unsaved(buffer)
  close_undo_step(buffer)
  local reshaped = exact.apply(buffer, change.edits, annotations, connection.offset_encoding)
  close_undo_step(buffer)
  if config.options.save and was_saved and vim.bo[buffer].modified then
    save(buffer)
  end
  if reshaped and connection.attached_buffers[buffer] then
    vim.lsp.buf_detach_client(buffer, connection.id)
  end
  client.attach(buffer)
end

local function edit_file(change, annotations, connection)
  local buffer = vim.uri_to_bufnr(change.uri or change.oldUri)
  local function apply()
    local edit = { documentChanges = { change }, changeAnnotations = annotations }
    vim.lsp.util.apply_workspace_edit(edit, connection.offset_encoding)
  end
  if change.kind == "rename" then
    return verbatim(buffer, apply)
  elseif change.kind == "delete" then
    places.vacate(buffer)
  end
  apply()
end

--- The handler of `workspace/applyEdit`.
function M.apply(_, params, context)
  local connection = vim.lsp.get_client_by_id(context.client_id)
  local applied, reason = pcall(function()
    for _, change in ipairs(params.edit.documentChanges) do
      (change.kind and edit_file or edit_text)(change, params.edit.changeAnnotations, connection)
    end
  end)
  return { applied = applied, failureReason = reason }
end

return M
