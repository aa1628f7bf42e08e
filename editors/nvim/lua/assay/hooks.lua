-- Where the plugin differs from what Neovim does for any language server.
local client = require("assay.client")
local conversation = require("assay.conversation")
local display = require("assay.display")
local documents = require("assay.documents")
local edits = require("assay.edits")
local messages = require("assay.messages")
local questions = require("assay.questions")
local state = require("assay.state")
local tasks = require("assay.tasks")
local transcript = require("assay.conversation.transcript")
local verify = require("assay.verify")

local M = {}

M.handlers = {
  ["assay/changes"] = function(_, changes, context)
    if client.is_current(context.client_id) then
      display.update(changes)
    end
  end,
  ["assay/event"] = function(_, event, context)
    if client.is_current(context.client_id) then
      transcript.add(state.without_nulls(event))
      conversation.draw_soon()
    end
  end,
  ["workspace/applyEdit"] = edits.apply,
  ["window/showDocument"] = documents.show_file,
  ["assay/message"] = function(_, message)
    -- Never ERROR: Neovim would throw away the keys that the user has typed ahead.
    local level = message.level ~= "info" and vim.log.levels.WARN or nil
    messages.news(client.with_remedy(state.without_nulls(message)), level)
  end,
  -- Evidence is drawn in full, so the diagnostics that mark it would be clutter.
  ["textDocument/publishDiagnostics"] = function(failure, published, context)
    published.diagnostics = vim.tbl_filter(function(diagnostic)
      return diagnostic.severity < vim.lsp.protocol.DiagnosticSeverity.Information
    end, published.diagnostics)
    vim.lsp.handlers["textDocument/publishDiagnostics"](failure, published, context)
  end,
}

local function from_menu(send)
  return function(action)
    send(action.command, state.without_nulls(action.arguments and action.arguments[1]) or {})
  end
end

--- Choices from the code action menu behave as the matching subcommands do.
M.commands = {
  ["assay.start"] = from_menu(tasks.launch),
  ["assay.check"] = from_menu(tasks.launch),
  ["assay.verify"] = from_menu(function(_, argument)
    verify.run(argument)
  end),
  ["assay.comment"] = from_menu(tasks.launch),
  ["assay.secondOpinion"] = from_menu(tasks.launch),
  ["assay.accept"] = from_menu(client.execute),
  ["assay.reject"] = from_menu(client.execute),
  ["assay.rewind"] = from_menu(function(_, argument)
    require("assay.rewind").to(argument.task, argument.seq)
  end),
  ["assay.show"] = from_menu(function(_, argument)
    if argument.what == "question" then
      return questions.answer()
    elseif argument.what == "transcript" then
      return tasks.open(argument.task)
    end
    documents.show(argument)
  end),
}

local function diagnostics_in(params)
  local first, last = params.range.start.line, params.range["end"].line
  return vim.lsp.diagnostic.from(vim.tbl_filter(function(diagnostic)
    return diagnostic.lnum <= last and first <= diagnostic.end_lnum
  end, vim.diagnostic.get(vim.uri_to_bufnr(params.textDocument.uri))))
end

--- A lens that opens the report repeats evidence which is drawn already.
local function without_evidence(handler)
  return function(failure, lenses, ...)
    local kept = lenses
      and vim.tbl_filter(function(lens)
        return lens.command.command ~= "assay.show"
      end, lenses)
    return handler(failure, kept, ...)
  end
end

--- Neovim tells a server only of its own diagnostics, but Assay offers to fix anyone's.
function M.on_init(connection)
  local request = connection.request
  function connection.request(self, method, params, handler, ...)
    if method == "textDocument/codeAction" then
      local context =
        vim.tbl_extend("force", params.context, { diagnostics = diagnostics_in(params) })
      params = vim.tbl_extend("force", params, { context = context })
    elseif method == "textDocument/codeLens" and handler then
      handler = without_evidence(handler)
    end
    return request(self, method, params, handler, ...)
  end
end

return M
