-- What a user's file sees: a standard library that is safe and repeatable, and in a recipe the client `c`.
-- Whatever needs the harness is a yield of a request's number and arguments, which C++ serves.

---@type fun(text: string), table<string, integer>
local write_line, request = ...

local yield, raw_pcall, raw_next = coroutine.yield, pcall, next
local raw_load, raw_setmetatable, raw_getmetatable = load, setmetatable, getmetatable
local type, error, select, tostring, rawget = type, error, select, tostring, rawget
local sort, concat, to_integer = table.sort, table.concat, math.tointeger

-- The last name that was looked up in vain, and where, to suggest a better one if an error follows.
local missed = {}

-- In a dry run, a call's argument keeps its fields out of sight, so that each look at one is noted.
local hidden, fields_read = raw_setmetatable({}, { __mode = "k" }), {}

---@param object table
---@param name any
---@return any
local function look_up(object, name)
  local fields = hidden[object]
  if fields and fields[name] ~= nil then
    fields_read[name] = true
    return fields[name]
  end
  missed.name, missed.object = name, fields or object
end

---Code that goes through all of a table's fields, as to copy it, does not show which of them it follows.
---@param object table
local function reveal(object)
  fields_read.all = true
  for name, value in raw_next, hidden[object] do
    if rawget(object, name) == nil then object[name] = value end
  end
  hidden[object] = nil
end

local hinting = { __index = look_up, __metatable = false }

-- Lua orders keys differently in each process, which would make a seed unrepeatable.
local type_order = { number = 1, string = 2, boolean = 3 }

---@param a any
---@param b any
---@return boolean
local function precedes(a, b)
  local rank_a, rank_b = type_order[type(a)] or 4, type_order[type(b)] or 4
  if rank_a ~= rank_b then return rank_a < rank_b end
  if rank_a <= 2 then return a < b end
  if rank_a == 3 then return b and not a end
  return ("%p"):format(a) < ("%p"):format(b)
end

---@param object table
---@param after any
---@return any key, any value
local function ordered_next(object, after)
  if hidden[object] then reveal(object) end
  local first
  for key in raw_next, object do
    if (after == nil or precedes(after, key)) and (first == nil or precedes(key, first)) then first = key end
  end
  if first == nil then return nil end
  return first, rawget(object, first)
end

---@param object table
---@return function iterator, table? object
local function ordered_pairs(object)
  if type(object) ~= "table" then
    error("bad argument #1 to 'pairs' (table expected, got " .. type(object) .. ")", 2)
  end
  local meta = raw_getmetatable(object)
  if meta and meta.__pairs then return meta.__pairs(object) end
  if hidden[object] then reveal(object) end
  local keys, index = {}, 0
  for key in raw_next, object do keys[#keys + 1] = key end
  sort(keys, precedes)
  return function()
    repeat index = index + 1 until keys[index] == nil or rawget(object, keys[index]) ~= nil
    if keys[index] ~= nil then return keys[index], rawget(object, keys[index]) end
  end, object
end

-- Running out of memory ends the run, so no recipe may catch it.
local out_of_memory = "not enough memory"

---@param ok boolean
---@return boolean ok, any ...
local function unless_out_of_memory(ok, ...)
  if not ok and ... == out_of_memory then error(out_of_memory, 0) end
  return ok, ...
end

-- An xpcall's handler runs where the error arose, out of reach of the limit on instructions; this one runs after.
---@param handler function
---@param ok boolean
---@return boolean ok, any ...
local function handled(handler, ok, ...)
  if ok then return ok, ... end
  return false, (handler((...)))
end

local library = {
  _VERSION = _VERSION, assert = assert, error = error, getmetatable = getmetatable, ipairs = ipairs,
  rawequal = rawequal, rawget = rawget, rawlen = rawlen, rawset = rawset, select = select,
  tonumber = tonumber, tostring = tostring, type = type, unpack = table.unpack,
  string = string, table = table, utf8 = utf8, next = ordered_next, pairs = ordered_pairs,
}
string.dump = nil -- luacheck: ignore 122
raw_getmetatable("").__metatable = false

function library.pcall(...) return unless_out_of_memory(raw_pcall(...)) end

---@param body function
---@param handler function
function library.xpcall(body, handler, ...) return handled(handler, library.pcall(body, ...)) end

---@param object table
---@param meta table?
function library.setmetatable(object, meta)
  -- A finalizer runs at no repeatable moment, and out of reach of the limit on instructions.
  if type(meta) == "table" and rawget(meta, "__gc") ~= nil then error("recipes cannot use __gc", 2) end
  return raw_setmetatable(object, meta)
end

function library.print(...)
  local words = {}
  for index = 1, select("#", ...) do words[index] = tostring((select(index, ...))) end
  write_line(concat(words, " "))
end

---@param name string
---@return string
function library.script(name) return (yield(request.script, name)) end

for _, hinted in ipairs({ library, string, table, math }) do raw_setmetatable(hinted, hinting) end
local inherits_library = { __index = library }
local inherits_math = { __index = math }

---A `math` whose random numbers (SplitMix64) depend on the seed alone.
---@param state integer
---@return table
local function seeded_math(state)
  local function random(low, high)
    state = state + 0x9e3779b97f4a7c15
    local bits = (state ~ (state >> 30)) * 0xbf58476d1ce4e5b9
    bits = (bits ~ (bits >> 27)) * 0x94d049bb133111eb
    bits = bits ~ (bits >> 31)
    if low == nil then return (bits >> 11) * 0x1p-53 end
    if low == 0 and high == nil then return bits end
    if high == nil then low, high = 1, low end
    low, high = to_integer(low), to_integer(high)
    if not low or not high then error("bad argument to 'random' (number has no integer representation)", 2) end
    if low > high then error("bad argument to 'random' (interval is empty)", 2) end
    local count = high - low + 1
    return count > 0 and low + (bits >> 1) % count or low + (bits >> 1)
  end
  local function randomseed(seed) state = seed and to_integer(seed // 1) or state end
  return raw_setmetatable({ random = random, randomseed = randomseed }, inherits_math)
end

local failure = {
  __tostring = function(problem) return problem.message end,
  __concat = function(left, right) return tostring(left) .. tostring(right) end,
}

---@param ok boolean
---@param answer any
---@return any
local function raising(ok, answer)
  if ok then return answer end
  error(raw_setmetatable(answer, failure))
end

-- The number by which C++ knows each client's and each connection's socket. 0 is the task's own.
local ids = raw_setmetatable({}, { __mode = "k" })

---@param object any
---@param method string
---@return integer
local function id_of(object, method)
  return ids[object] or yield(request.mistake, ("write c:%s(...), with a colon"):format(method))
end

local connection = raw_setmetatable({}, hinting)

function connection:call(...)
  local ok, answer = yield(request.call, ids[self] or id_of(self, "call"), ...)
  if ok then return answer end
  return raising(ok, answer)
end

---@param source string
---@param keys string[]?
---@param args any[]?
function connection:eval(source, keys, args)
  local id = id_of(self, "eval")
  local ok, answer = yield(request.evalsha, id, source, keys, args)
  if ok or not answer.message:find("^NOSCRIPT") then return raising(ok, answer) end
  return raising(yield(request.eval, id, source, keys, args))
end

local client = raw_setmetatable({ call = connection.call, eval = connection.eval }, hinting)

---@param ms number
function connection:receive(ms) return raising(yield(request.receive, id_of(self, "receive"), ms)) end

function connection:close() yield(request.close, id_of(self, "close")) end

local database = raw_setmetatable({}, hinting)
local is_database = { __index = database }

---@param object any
---@param method string
local function need_database(object, method)
  if raw_getmetatable(object) ~= is_database then
    yield(request.mistake, ("write c.db:%s(...), with a colon"):format(method))
  end
end

---@param key string
---@return string|false
function database:get(key)
  need_database(self, "get")
  return raising(yield(request.db_get, 0, key))
end

---@param key string
---@param value string|number|false
function database:set(key, value)
  need_database(self, "set")
  raising(yield(request.db_set, 0, key, value))
end

---@param subject table|string the request, or its id
---@return string receipt
function client:effect(subject)
  if type(subject) == "table" then subject = subject.id or subject.key end
  return raising(yield(request.effect, id_of(self, "effect"), subject))
end

local is_connection, is_client = { __index = connection }, { __index = client }

---@return integer
function client.now() return (yield(request.now)) end

---@param ms number
function client:sleep(ms) yield(request.sleep, id_of(self, "sleep"), ms) end

---@param body function
---@return table handle
function client:spawn(body)
  local task = yield(request.spawn, id_of(self, "spawn"), body)
  return raw_setmetatable({ cancel = function() yield(request.cancel, task) end }, hinting)
end

---@param node integer?
---@param timeout_ms integer?
---@return table connection
function client:connect(node, timeout_ms)
  local further = raw_setmetatable({}, is_connection)
  ids[further] = yield(request.connect, id_of(self, "connect"), node, timeout_ms)
  return further
end

-- The tables of earlier holds, with each one's token and the start of its first call, out of the recipe's reach.
local holds = raw_setmetatable({}, { __mode = "k" })
local is_hold = { __index = look_up, __metatable = false }

---@param hold table
---@param lease_ms number
function client:extended(hold, lease_ms) yield(request.extended, id_of(self, "extended"), hold, lease_ms) end

---@param hold table
function client:lost(hold) yield(request.lost, id_of(self, "lost"), hold) end

-- What stands in for a function that a recipe leaves out.
local defaults, is_default = {}, {}

---@param source string Lua that returns them by name
local function define_defaults(source)
  local function mistake(text) yield(request.mistake, text) end
  for name, body in raw_next, assert(raw_load(source, "=lockstep", "t"))(mistake) or {} do
    defaults[name], is_default[body] = body, true
  end
end

---A list that notes whether anybody looks beyond its first item.
---@param items table[]
---@return table
local function watched_items(items)
  return raw_setmetatable({ items[1] }, {
    __index = function(_, index)
      fields_read.later_items = true
      return items[index]
    end,
    __len = function()
      fields_read.later_items = true
      return #items
    end,
    __pairs = function(list) return ipairs(list) end,
  })
end

---Calls one of the recipe's functions in a dry run.
---@param body function
---@param c table
---@param argument table
local function watch(body, c, argument)
  if not is_default[body] and not hidden[argument] and rawget(argument, "ttl_ms") ~= nil then
    local fields = {}
    for name, value in raw_next, argument do fields[name], argument[name] = value, nil end
    -- A cart's items have their key twice, which no argument of a user's workload can.
    local first = type(fields.items) == "table" and fields.items[1]
    if type(first) == "table" and first.key and first.key == first[1] then
      fields.items = watched_items(fields.items)
    end
    hidden[argument] = fields
  end
  return body(c, argument)
end

---@param seed integer
---@return table
local function new_environment(seed)
  local environment = raw_setmetatable({ math = seeded_math(seed) }, inherits_library)
  environment._G = environment
  function environment.load(source, name, _, own) return raw_load(source, name, "t", own or environment) end
  return environment
end

---Runs the recipe's file afresh, in an environment of its own.
---@param chunk function takes its environment
---@param seed integer
---@param c table
---@return any recipe, table c
local function instantiate(chunk, seed, c)
  ids[c] = 0
  c.db = raw_setmetatable({}, is_database)
  raw_setmetatable(c.options, hinting)
  return chunk(new_environment(seed)), raw_setmetatable(c, is_client)
end

return {
  instantiate = instantiate, defaults = defaults,
  define_defaults = define_defaults, holds = holds, is_hold = is_hold, hinting = hinting, missed = missed,
  watch = watch, fields_read = fields_read,
  request = request, new_environment = new_environment, pairs = ordered_pairs, pcall = library.pcall,
}
