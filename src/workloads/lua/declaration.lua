-- Runs a workload's file, and validates the table that it returns.

---@type table what the prelude exports
local lockstep = ...

local mistake, pairs, values = lockstep.mistake, lockstep.pairs, lockstep.values

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do set[word] = true end
  return set
end

local workload_fields = {
  name = "string", summary = "string", parameters = "table", operations = "table", iteration = "function",
  probe = "function", model = "table", invariants = "table",
}
local operation_fields = { arguments = "table", returns = "string", optional = "boolean", read_only = "boolean" }
local parameter_fields = { default = "any", min = "any", max = "any", vary = "table" }
local model_fields = { initial = "any", step = "function" }
local invariant_fields = { summary = "string", initial = "any" }
for handler in next, set_of("started ok refused unknown quiet db_get db_set effect finish") do
  invariant_fields[handler] = "function"
end

local results = set_of("nothing yes_or_no value")
-- A recipe's table, an adapter's messages, and the shims have these already.
local taken_by_targets = set_of(
  "setup verify workload summary needs init cancel close reply reads functions kind_of then constructor")
local taken_in_calls = set_of(
  "op key client ttl_ms request_id result reason outcome probe unknown after_fault started_ms ended_ms quiet_ms")
local built_in_checks = set_of("linearizable progress no-unexplained-error no-false-refusal verify default")
local most_parameters = 12

local no_random = setmetatable({
  random = function() mistake("a replay could not follow math.random; use w:pick or w:chance") end,
}, { __index = math })

---@param file function takes its environment
---@return any
function lockstep.run_file(file)
  local environment = lockstep.new_environment(0)
  environment.math, environment.same = no_random, values.same
  function environment.show(value) return values.show(value) end
  function environment.script() mistake("a workload is one file; `script` is for recipes") end
  return file(environment)
end

---@param object any
---@param name string the path of the field that holds it
---@param what string
---@param types table<string, string>
local function check_fields(object, name, what, types)
  if type(object) ~= "table" then mistake(("%s must be a table, not a %s"):format(what, type(object)), name) end
  for field, value in pairs(object) do
    if type(field) ~= "string" then mistake(what .. " has a value without a name", name) end
    local path = name .. "." .. field
    if not types[field] then mistake(('unknown field "%s" in %s'):format(field, what), path, field, types) end
    if types[field] ~= "any" and types[field] ~= type(value) then
      mistake(("`%s` of %s must be a %s, not a %s"):format(field, what, types[field], type(value)), path)
    end
  end
end

---@param name any
---@param what string
---@param about string the path of the field to blame
---@param taken table<string, true>
local function check_name(name, what, about, taken)
  if type(name) ~= "string" then mistake(("each %s needs a name, as in `name = ...`"):format(what), about) end
  if not name:find("^[a-z][a-z0-9_]*$") or #name > 40 then
    mistake(('the %s "%s" needs a name of up to 40 small letters, digits and underscores'):format(what, name), about)
  end
  if taken[name] then mistake(('lockstep uses the name "%s" itself; rename that %s'):format(name, what), about) end
end

---@param operations table
---@return table[]
local function describe_operations(operations)
  local described = {}
  for name, operation in pairs(operations) do
    local path = "operations." .. tostring(name)
    check_name(name, "operation", path, taken_by_targets)
    check_fields(operation, path, ("the operation `%s`"):format(name), operation_fields)
    local returns = operation.returns
    if not results[returns] then
      mistake(returns and ('unknown result "%s"'):format(returns) or ("`%s` needs `returns`"):format(name), path,
        returns or "", results)
    end
    for place, argument in pairs(operation.arguments or {}) do
      if math.type(place) ~= "integer" then mistake('`arguments` lists names, as in { "seat", "user" }', path) end
      check_name(argument, "argument", path, taken_in_calls)
    end
    described[#described + 1] = {
      name = name, returns = returns, arguments = operation.arguments or {}, optional = operation.optional or false,
      read_only = operation.read_only or false,
    }
  end
  if #described == 0 then mistake("`operations` is empty", "operations") end
  return described
end

---@param parameters table
---@param taken table<string, true>
---@return table[]
local function describe_parameters(parameters, taken)
  local described = {}
  for name, parameter in pairs(parameters) do
    local path = "parameters." .. tostring(name)
    check_name(name, "parameter", path, taken)
    if type(parameter) ~= "table" then parameter = { default = parameter } end
    check_fields(parameter, path, ("the parameter `%s`"):format(name), parameter_fields)
    if parameter.default == nil then mistake(("the parameter `%s` needs a `default`"):format(name), path) end
    values.fingerprint(parameter, path, 0)
    described[#described + 1] = {
      name = name, default = parameter.default, min = parameter.min, max = parameter.max, vary = parameter.vary or {},
    }
  end
  if #described > most_parameters then mistake(("over %d parameters"):format(most_parameters), "parameters") end
  return described
end

---@param invariants table
---@return table[]
local function describe_invariants(invariants)
  local described, taken = {}, values.copy(built_in_checks)
  for field, invariant in pairs(invariants) do
    local path = "invariants." .. tostring(field)
    check_name(type(field) == "string" and field:gsub("-", "_") or field, "invariant", path, {})
    local name = field:gsub("_", "-")
    if taken[name] then mistake(('there is a check "%s" already; rename that invariant'):format(name), path) end
    taken[name] = true
    check_fields(invariant, path, ("the invariant `%s`"):format(field), invariant_fields)
    local handlers = 0
    for key in next, invariant do handlers = handlers + (invariant_fields[key] == "function" and 1 or 0) end
    if handlers == 0 then mistake(("the invariant `%s` has no function, such as `ok`"):format(field), path) end
    described[#described + 1] = {
      name = name, field = field, summary = invariant.summary or "", has_finish = invariant.finish ~= nil,
    }
  end
  return described
end

---@param file function takes its environment
---@param stem string the file's name, without its extension
---@param taken table<string, true> the keys that scenarios have already
---@return table description plain data
function lockstep.describe(file, stem, taken)
  local workload = lockstep.run_file(file)
  if type(workload) ~= "table" then mistake("a workload must end with `return { operations = ..., ... }`") end
  if workload.workload and not workload.operations then
    mistake("this is a recipe, which a scenario lists in `recipes`; a workload has `operations`", "workload")
  end
  check_fields(workload, "return", "the workload", workload_fields)
  for _, field in ipairs({ "operations", "iteration" }) do
    if not workload[field] then mistake(("the workload needs `%s`"):format(field), "return") end
  end
  local name = (workload.name or stem):lower():gsub("[^a-z0-9]+", "_")
  if taken[name] or not name:find("^[a-z]") then
    mistake(('a workload cannot be named "%s"; give it a `name`, such as "mine"'):format(name), "return")
  end
  if workload.model then
    check_fields(workload.model, "model", "the model", model_fields)
    for _, field in ipairs({ "initial", "step" }) do
      if workload.model[field] == nil then mistake(("the model needs `%s`"):format(field), "model") end
    end
  end
  local invariants = describe_invariants(workload.invariants or {})
  if not workload.model and #invariants == 0 then
    mistake("the workload needs a `model` or `invariants`, or nothing could fail", "return")
  end
  return {
    name = name, has_model = workload.model ~= nil, invariants = invariants,
    operations = describe_operations(workload.operations),
    parameters = describe_parameters(workload.parameters or {}, taken),
  }
end
