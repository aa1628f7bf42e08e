-- Assay with no plugin. Paste this into init.lua, and use the code action menu (`gra`).
vim.lsp.config("assay", { cmd = { "assay", "serve" }, root_markers = { "assay.toml", ".git" } })
vim.lsp.enable("assay")
