-- `w`, through which a workload's `iteration` and `probe` make their calls and their choices.

---@type table what the prelude exports
local lockstep = ...

local yield, request, mistake = coroutine.yield, lockstep.request, lockstep.mistake
local type, next, setmetatable, getmetatable = type, next, setmetatable, getmetatable

local most_options = 1 << 30
-- An iteration makes one choice of calls, so a probe needs several to try them all.
local iterations_in_probe = 8

local methods = setmetatable({}, lockstep.hinting)
local is_w = { __index = methods }

-- The operations of each `w`, out of the workload's reach.
local operations_of = setmetatable({}, { __mode = "k" })

---@param w any
---@param method string
local function need_w(w, method)
  if getmetatable(w) ~= is_w then mistake(("write w:%s(...), with a colon"):format(method)) end
end

---@param name any
---@param operations table
local function refuse_operation(name, operations)
  mistake(('unknown operation "%s"'):format(name), nil, tostring(name), operations)
end

---@param operation table
---@param name string
---@param given table
local function check_arguments(operation, name, given)
  local count, declared = 0, operation.arguments or {}
  for _ in next, given do count = count + 1 end
  if count > #declared then
    local known = {}
    for _, argument in ipairs(declared) do known[argument] = true end
    for field in lockstep.pairs(given) do
      if not known[field] then
        mistake(('"%s" is not among the `arguments` of `%s`'):format(field, name), nil, tostring(field),
          #declared > 0 and known or nil)
      end
    end
  end
  for place = 1, #declared do
    if given[declared[place]] == nil then mistake(("`%s` needs the argument `%s`"):format(name, declared[place])) end
  end
end

---@param name string
---@param arguments table?
---@return boolean ok, any result
function methods:call(name, arguments)
  need_w(self, "call")
  local operations = operations_of[self.has]
  local operation = operations[name]
  if not operation then refuse_operation(name, operations) end
  if arguments ~= nil and type(arguments) ~= "table" then
    mistake(('write w:call("%s", { name = value }), with braces around the arguments'):format(name))
  end
  check_arguments(operation, name, arguments or {})
  return yield(request.call, name, arguments)
end

---@param options integer|any[] a list, the highest of the numbers from 1, or with `high` the lowest
---@param high integer?
---@return any
function methods:pick(options, high)
  need_w(self, "pick")
  if type(options) == "table" then
    if #options == 0 then mistake("w:pick was given an empty list") end
    return options[1 + yield(request.pick, #options)]
  end
  local low = high and options or 1
  low, high = math.tointeger(low), math.tointeger(high or options)
  if not low or not high or high < low or math.ult(most_options - 1, high - low) then
    mistake("w:pick needs a list, a whole number from 1 up, or a lowest and a highest whole number")
  end
  return low + yield(request.pick, high - low + 1)
end

---@param share number
---@return boolean
function methods:chance(share)
  need_w(self, "chance")
  if type(share) ~= "number" or share ~= share or share < 0 or share > 1 then
    mistake("w:chance needs a number from 0 to 1")
  end
  return share == 1 or (share > 0 and yield(request.chance, share) == 1)
end

---@param prefix string?
---@return string
function methods:unique(prefix)
  need_w(self, "unique")
  return (prefix or "") .. yield(request.unique)
end

---@param ms number
function methods:sleep(ms)
  need_w(self, "sleep")
  if type(ms) ~= "number" or ms ~= ms then mistake("w:sleep needs a number of milliseconds") end
  yield(request.sleep, ms)
end

---@param workload table
---@param parameters table
---@param has table<string, true> the operations of the code under test
---@return fun(key: string, client: integer, probing: boolean): any run
function lockstep.driver(workload, parameters, has)
  operations_of[has] = workload.operations
  setmetatable(has, {
    __index = function(_, name)
      if not workload.operations[name] then refuse_operation(name, workload.operations) end
    end,
  })
  return function(key, client, probing)
    local w = setmetatable({ key = key, client = client, parameters = parameters, has = has }, is_w)
    if probing and workload.probe then return workload.probe(w) end
    for _ = 1, probing and iterations_in_probe or 1 do workload.iteration(w) end
  end
end
