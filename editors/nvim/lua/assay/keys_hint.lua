-- Shows how to accept and reject, beside the hunk that the cursor is in.
local inline = require("assay.inline")
local state = require("assay.state")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("assay.keys")

--- The user's own mapping for one of these subcommands, or else the command for the first.
local function keys_for(mappings, ...)
  for _, name in ipairs({ ... }) do
    for _, mapping in ipairs(mappings) do
      if mapping.rhs == ("<Plug>(assay-%s)"):format(name) then
        return vim.fn.keytrans(vim.keycode(mapping.lhs)) .. " " .. ...
      end
    end
  end
  return ":Assay " .. ...
end

function M.clear()
  api.nvim_buf_clear_namespace(0, namespace, 0, -1)
end

function M.draw()
  M.clear()
  local buffer, line = api.nvim_get_current_buf(), vim.fn.line(".")
  local hunk = #state.hunks() > 0 and vim.fn.mode() == "n" and inline.hunk_at(buffer, line)
  if hunk and hunk.status == "pending" then
    local mappings = vim.list_extend(api.nvim_buf_get_keymap(0, "n"), api.nvim_get_keymap("n"))
    local chunks = {
      { " " .. keys_for(mappings, "accept"), "AssayKey" },
      { " · ", "AssayMuted" },
      { keys_for(mappings, "reject", "reject-why"), "AssayKey" },
    }
    api.nvim_buf_set_extmark(
      buffer,
      namespace,
      line - 1,
      0,
      { virt_text = chunks, hl_mode = "combine" }
    )
  end
end

return M
