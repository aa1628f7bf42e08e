-- Makes the server's strings fit for buffers and one-line displays.
local M = {}

--- Shows control characters and text-direction overrides, which could hide what a line says.
function M.visible(text)
  text = text:gsub("[%z\1-\8\10-\31\127]", function(character)
    return "^" .. string.char(bit.bxor(character:byte(), 64))
  end)
  return (text:gsub("\226[\128\129][\166-\174]", vim.fn.strtrans))
end

--- The lines of `text`, without their endings.
function M.lines(text)
  local lines = vim.split(text, "\r?\n")
  if lines[#lines] == "" then
    lines[#lines] = nil
  end
  return lines
end

function M.one_line(text)
  return M.visible(vim.trim((text:gsub("%s+", " "))))
end

--- One line of at most `width` cells.
function M.clip(text, width)
  text = M.one_line(text)
  if vim.api.nvim_strwidth(text) <= width then
    return text
  end
  text = vim.fn.strcharpart(text, 0, math.max(width - 1, 0))
  while text ~= "" and vim.api.nvim_strwidth(text) >= width do
    text = vim.fn.strcharpart(text, 0, vim.fn.strchars(text) - 1)
  end
  return text .. "…"
end

function M.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

return M
