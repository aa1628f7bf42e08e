-- Highlight groups. Red and green are tints of the background, so they suit any colour scheme.
local M = {}

local LINKS = {
  AssayAdd = "AssayTintAdd",
  AssayAddWord = "AssayTintAddWord",
  AssayDelete = "AssayTintDelete",
  AssayDeleteWord = "AssayTintDeleteWord",
  AssayAddSign = "Added",
  AssayDeleteSign = "Removed",
  AssayPassed = "DiagnosticOk",
  AssayFailed = "DiagnosticError",
  AssayWarning = "DiagnosticWarn",
  AssayUncovered = "DiagnosticWarn",
  AssayRunning = "DiagnosticInfo",
  AssayMuted = "Comment",
  AssayHeading = "Title",
  AssayYou = "Function",
  AssayKey = "Special",
  AssayLink = "Underlined",
  AssayCode = "AssayTintCode",
}

local function blend(colour, background, share)
  local mixed = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local top, bottom = math.floor(colour / unit) % 256, math.floor(background / unit) % 256
    mixed = mixed + math.floor(top * share + bottom * (1 - share)) * unit
  end
  return mixed
end

local function define()
  local dark = vim.o.background == "dark"
  local background = vim.api.nvim_get_hl(0, { name = "Normal", link = false }).bg
    or (dark and 0x101010 or 0xffffff)
  local function tint(name, colour, share, on_dark, on_light)
    local group = { bg = blend(colour, background, share), ctermbg = dark and on_dark or on_light }
    vim.api.nvim_set_hl(0, name, group)
  end
  tint("AssayTintAdd", 0x30b050, 0.18, 22, 194)
  tint("AssayTintAddWord", 0x30b050, 0.42, 28, 157)
  tint("AssayTintDelete", 0xf04848, 0.18, 52, 224)
  tint("AssayTintDeleteWord", 0xf04848, 0.42, 88, 217)
  tint("AssayTintCode", 0x808890, 0.14, 235, 254)
  vim.api.nvim_set_hl(0, "AssayPlain", {})
  for name, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
end

function M.watch()
  local group = vim.api.nvim_create_augroup("assay.highlights", {})
  vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = define })
  vim.api.nvim_create_autocmd(
    "OptionSet",
    { group = group, pattern = "background", callback = define }
  )
  define()
end

return M
