-- The plugin's public functions. See `:help assay`.
local M = {}

---@param options? assay.Config
function M.setup(options)
  require("assay.config").source = debug.getinfo(2, "S").source:match("^@(.*)")
  require("assay.config").set(options or {})
  require("assay.client").reconfigure()
end

--- The phase or the verdict in a few words, or "" when there is nothing to say.
function M.statusline()
  return require("assay.statusline").text()
end

return M
