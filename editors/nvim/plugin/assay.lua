if vim.g.loaded_assay then
  return
end
vim.g.loaded_assay = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("Assay needs Neovim 0.11 or later.", vim.log.levels.WARN)
  return
end

vim.api.nvim_create_user_command("Assay", function(call)
  require("assay.command").run(call)
end, {
  nargs = "*",
  range = true,
  desc = "Give Assay a task, or review its changes",
  complete = function(lead, line, cursor)
    return require("assay.command").complete(lead, line:sub(1, cursor))
  end,
})

for name in
  vim.gsplit(
    "chat new tasks start ask pass follow check cancel undo answer next prev diff plan quickfix "
      .. "race switch verify write-test rewind unreject remedy "
      .. "comment agree accept accept-file accept-all reject reject-why reject-file reject-all",
    " "
  )
do
  local keys, options = ("<Plug>(assay-%s)"):format(name), { desc = "Assay: " .. name }
  vim.keymap.set("n", keys, ("<Cmd>Assay %s<CR>"):format(name), options)
  vim.keymap.set("x", keys, ("<Esc><Cmd>'<,'>Assay %s<CR>"):format(name), options)
end

-- Deferred, so that a `setup` call later in init.lua comes before the server starts.
local function attach(buffers)
  vim.schedule(function()
    vim.iter(buffers):each(require("assay.client").attach)
  end)
end

vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufWritePost" }, {
  group = vim.api.nvim_create_augroup("assay.attach", {}),
  callback = function(event)
    attach({ event.buf })
  end,
})
attach(vim.api.nvim_list_bufs())
