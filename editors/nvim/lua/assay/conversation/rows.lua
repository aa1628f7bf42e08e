-- Pieces that the conversation is built from. `canvas` says what rows and blocks are.
-- Only Assay's own words and marks begin a line, so that no other text can pass for them.
local remedies = require("assay.remedies")
local text = require("assay.text")
local wording = require("assay.wording")

local M = {}

local FAILURES_SHOWN = 5

M.GAP = { {} }

function M.heading(title, group)
  return { { "## ", conceal = true }, { title, group or "AssayHeading" }, heading = true }
end

--- A row that runs `:Assay NAME` on <CR>.
function M.offer(name, words)
  return { { ("/%-11s "):format(name), "AssayKey" }, { words, "AssayMuted" }, command = name }
end

--- Adds a row for each line of `words`, behind `margin`.
function M.add_text(block, words, group, margin)
  for _, line in ipairs(text.lines((words:gsub("^\n+", "")))) do
    table.insert(block, { { margin or "  ", group }, { text.visible(line), group } })
  end
  return block
end

--- A block of `words` with a mark before the first line.
function M.marked(mark, words, group)
  local block = M.add_text({}, vim.trim(words), group)
  if block[1] then
    block[1][1] = { mark .. " ", group }
  end
  return block
end

--- Adds a row for each remedy, which <CR> carries out.
function M.add_remedies(block, offered)
  for _, remedy in ipairs(remedies.known(offered)) do
    local advice = { " " .. text.one_line(remedy.advice), "AssayMuted" }
    table.insert(
      block,
      { { "• " }, { text.one_line(remedy.title), "AssayKey" }, advice, remedy = remedy }
    )
  end
  return block
end

local function add_failure(block, failure)
  local place = failure.path and ("%s:%d"):format(text.one_line(failure.path), failure.line or 1)
  local name = text.one_line(failure.id)
  if failure.path and vim.startswith(name, failure.path .. "::") then
    name = name:sub(#failure.path + 3)
  end
  local target = failure.uri and { uri = failure.uri, line = failure.line }
  table.insert(block, {
    { "  " },
    { place or "", "AssayLink" },
    { (place and " " or "") .. name },
    { failure.preexisting and " (failed before too)" or "", "AssayMuted" },
    place = target,
  })
  local message = text.clip(failure.message, 160)
  table.insert(block, { { "    " .. message, "AssayMuted" }, place = target })
end

--- Adds each check with its failures. With `terse`, a lone check has been named already.
function M.add_checks(block, verdict, terse)
  for _, check in ipairs(verdict.checks) do
    if not (terse and #verdict.checks == 1) then
      table.insert(block, {
        wording.toned(verdict.stale and "stale" or check.status, check.name),
        { " " .. text.one_line(check.summary or ""), "AssayMuted" },
      })
    end
    for _, failure in ipairs(vim.list_slice(check.failures, 1, FAILURES_SHOWN)) do
      add_failure(block, failure)
    end
    if #check.failures > FAILURES_SHOWN then
      table.insert(block, { { "  More in :Assay quickfix failures", "AssayMuted" } })
    end
  end
  return block
end

--- The files that the checks kept, in a fold that is open if they are few.
function M.artifacts(verdict, name)
  local block = { {}, fold = "artifacts " .. name }
  for _, check in ipairs(verdict and verdict.checks or {}) do
    for _, file in ipairs(check.artifacts) do
      local path = text.one_line((file:gsub("^.-%.artifacts[/\\][^/\\]+[/\\][^/\\]+[/\\]", "")))
      table.insert(block, { { "  " }, { path, "AssayLink" }, artifact = file })
    end
  end
  block[1] = { { "• " .. text.count(#block - 1, "artifact"), "AssayMuted" } }
  block.open = #block - 1 <= FAILURES_SHOWN
  return block[2] and block or {}
end

return M
