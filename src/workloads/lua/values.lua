-- Compares, copies and shows plain values: booleans, numbers, strings, and tables of them.

---@type table what the prelude exports
local lockstep = ...

local type, next, tonumber, tostring = type, next, tonumber, tostring
local sort, concat, format = table.sort, table.concat, string.format
local yield, request, ordered_pairs = coroutine.yield, lockstep.request, lockstep.pairs

local deepest = 32

---Ends the run, and blames the line that is running, or else the one that sets the field `about`.
---@param problem string
---@param about string?
---@param typed string? a name that is not among the keys of `known`
---@param known table?
function lockstep.mistake(problem, about, typed, known) yield(request.mistake, problem, about, typed, known) end

---@param value any
---@return boolean
local function is_nothing(value) return not value or (type(value) == "table" and next(value) == nil) end

---Equal as far as Redis can tell: it has one nil for false and for an empty list, and gives numbers as text.
---@param a any
---@param b any
---@return boolean
local function same(a, b)
  if a == b then return true end
  if is_nothing(a) or is_nothing(b) then return is_nothing(a) and is_nothing(b) end
  if type(a) == "number" or type(b) == "number" then return tonumber(a) == tonumber(b) end
  if type(a) ~= "table" or type(b) ~= "table" then return false end
  -- A history holds the keys of a table that is no list as text.
  for key, value in next, a do
    if not same(value, b[key] or b[tostring(key)] or b[tonumber(key) or key]) then return false end
  end
  for key, value in next, b do
    if not (a[key] or a[tostring(key)] or a[tonumber(key) or key] or is_nothing(value)) then return false end
  end
  return true
end

---@param value any
---@param depth integer?
---@return string
local function show(value, depth)
  if type(value) == "string" then return '"' .. value .. '"' end
  if type(value) ~= "table" then return value == nil and "nothing" or tostring(value) end
  if (depth or 0) > 4 then return "{...}" end
  local parts = {}
  for key, member in ordered_pairs(value) do
    parts[#parts + 1] = (key == #parts + 1 and "" or tostring(key) .. " = ") .. show(member, (depth or 0) + 1)
  end
  return "{" .. concat(parts, ", ") .. "}"
end

---@param value any
---@return any
local function copy(value)
  if type(value) ~= "table" then return value end
  local twin = {}
  for key, member in next, value do twin[key] = type(member) == "table" and copy(member) or member end
  return twin
end

---Text that two values share only if they are exactly equal. It blames the field `about` for one that is not plain.
---@param value any
---@param about string
---@param depth integer
---@return string
local function fingerprint(value, about, depth)
  local kind = type(value)
  if kind == "string" or kind == "number" or kind == "boolean" then return format("%q", value) end
  if kind ~= "table" or depth > deepest then
    lockstep.mistake(format("a state is made of tables, strings, numbers and booleans, but `%s` gave %s", about,
      kind == "table" and "one that holds itself" or "one with a " .. kind), about)
  end
  local parts, count = {}, 0
  for key, member in next, value do
    count = count + 1
    parts[count] = fingerprint(key, about, depth + 1) .. "=" .. fingerprint(member, about, depth + 1)
  end
  sort(parts)
  return "{" .. concat(parts, ",") .. "}"
end

lockstep.values = { same = same, show = show, copy = copy, fingerprint = fingerprint }
