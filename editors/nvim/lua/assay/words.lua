-- Finds the words that differ between a hunk's old and new lines.
local M = {}

local diff = vim.text.diff or vim.diff

-- In a rewrite nearly every word differs, and emphasis would only be noise.
local LEAST_SHARED = 0.6

--- Words, runs of space and single marks, with their places, and the same as lines for `diff`.
local function split(lines)
  local tokens, texts = {}, {}
  for row, line in ipairs(lines) do
    local at = 1
    while at <= #line do
      local token = line:match("^[%w_\128-\255]+", at) or line:match("^%s+", at) or line:sub(at, at)
      table.insert(
        tokens,
        { row = row, from = at, to = at + #token - 1, blank = not token:find("%S") }
      )
      table.insert(texts, token .. "\n")
      at = at + #token
    end
  end
  return tokens, table.concat(texts)
end

local function add_spans(spans, tokens, first, count)
  for index = first, first + count - 1 do
    local token, last = tokens[index], spans[#spans]
    token.changed = true
    -- A single space between two changed words joins them.
    local joins = last
      and last.row == token.row
      and (token.from == last.to + 1 or token.from == last.to + 2 and tokens[index - 1].blank)
    if joins then
      last.to = token.to
    else
      table.insert(spans, { row = token.row, from = token.from, to = token.to })
    end
  end
end

local function shared(tokens)
  local same, all = 0, 0
  for _, token in ipairs(tokens) do
    local size = token.blank and 0 or token.to - token.from + 1
    same, all = same + (token.changed and 0 or size), all + size
  end
  return all == 0 and 0 or same / all
end

--- Two lists of `{ row, from, to }`, counted from 1 in bytes: what was removed, and what was added.
function M.changed(old, new)
  local removed, added = {}, {}
  if #old == 0 or #new == 0 then
    return removed, added
  end
  local old_tokens, old_text = split(old)
  local new_tokens, new_text = split(new)
  for _, change in ipairs(diff(old_text, new_text, { result_type = "indices" })) do
    add_spans(removed, old_tokens, change[1], change[2])
    add_spans(added, new_tokens, change[3], change[4])
  end
  if math.max(shared(old_tokens), shared(new_tokens)) < LEAST_SHARED then
    return {}, {}
  end
  return removed, added
end

return M
