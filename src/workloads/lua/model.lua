-- A workload's sequential model as the linearizability search sees it: states and calls are numbers.

---@type table what the prelude exports
local lockstep = ...

local mistake, values = lockstep.mistake, lockstep.values
local same, show, copy, fingerprint = values.same, values.show, values.copy, values.fingerprint
local type = type

local impossible, too_large = -1, -2
-- Their tables take several times as much as their fingerprints.
local most_bytes_of_states = 24 << 20
local steps_taken_twice = 3

---@param workload table
---@param parameters table
---@return table
function lockstep.model(workload, parameters)
  local step, operations = workload.model.step, workload.operations
  local states, numbers, state_count, bytes = {}, {}, 0, 0
  local calls, known, results = {}, {}, {}
  local steps = 0
  local read_only = setmetatable({}, {
    __index = parameters,
    __newindex = function() mistake("`step` may change only its state, not the parameters") end,
  })

  ---@param state any
  ---@param about string
  ---@return integer
  local function number_of(state, about)
    local text = fingerprint(state, about, 0)
    local number = numbers[text]
    if number then return number end
    number, state_count, bytes = state_count, state_count + 1, bytes + #text + 16
    if bytes > most_bytes_of_states and number > 0 then return too_large end
    states[number], numbers[text] = state, number
    return number
  end

  ---@param from integer
  ---@param call table
  ---@return integer next, any answer
  local function take_step(from, call)
    local state, answer = step(copy(states[from]), call, read_only)
    if state == nil then
      mistake(("`step` returned no state for `%s`; write `return state, answer`"):format(call.op), "step")
    end
    local operation, number = operations[call.op], number_of(state, "step")
    if operation.returns == "yes_or_no" and type(answer) ~= "boolean" then
      mistake(("`step` must return the state and then true or false for `%s`, not %s"):format(call.op, show(answer)),
        "step")
    end
    if operation.read_only and number ~= from and number ~= too_large then
      mistake(("`step` changed the state for `%s`, which is `read_only`"):format(call.op), "step")
    end
    return number, answer
  end

  local initial = workload.model.initial
  if type(initial) == "function" then initial = initial(parameters) end
  if initial == nil then mistake("the model's `initial` returned no state", "model") end
  number_of(initial, "initial")

  local model = {}

  ---@param code integer
  ---@param call table
  ---@param has_result boolean
  ---@param result any
  function model.add_call(code, call, has_result, result)
    calls[code], known[code], results[code] = call, has_result, result
  end

  ---@param from integer
  ---@param code integer
  ---@return integer
  function model.step(from, code)
    local number, answer = take_step(from, calls[code])
    steps = steps + 1
    if steps <= steps_taken_twice then
      local again, answer_again = take_step(from, calls[code])
      if again ~= number or (type(answer) ~= "function" and not same(answer, answer_again)) then
        mistake("`step` gave two results for one state and call; keep all that it changes in the state", "step")
      end
    end
    if not known[code] or number == too_large then return number end
    if type(answer) == "function" then return answer(results[code]) and number or impossible end
    return same(answer, results[code]) and number or impossible
  end

  ---@param from integer
  ---@param code integer
  ---@return string state, string? answer
  function model.explain(from, code)
    local _, answer = take_step(from, calls[code])
    return show(states[from]), type(answer) ~= "function" and show(answer) or nil
  end

  return model
end
