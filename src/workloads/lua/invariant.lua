-- Folds one of a workload's invariants over the history, with a state for each key.
--
-- Unless the invariant has `unknown`, a call of unknown outcome is a guess: it never ended, or it ended `ok` when it
-- went quiet. A finding counts only if no other choice of guesses is free of it.

---@type table what the prelude exports
local lockstep = ...

local mistake, values, pcall = lockstep.mistake, lockstep.values, lockstep.pcall
local yield, request, type = coroutine.yield, lockstep.request, type

local most_guesses_in_proof = 8
local most_logged = 300000
local entries_between_pauses = 64

---@class Entry
---@field handler string? absent if it only changes the call's table
---@field fields table? that it gives the call; at its start, all that the call has
---@field subject table? a call, or what one did to the store
---@field guess boolean?
---@field taken boolean? the guess is that it ended `ok`
---@field reported boolean?

---@class Fold
---@field key integer
---@field state table
---@field log Entry[]? absent once it is too long
---@field guesses Entry[]
---@field stopped boolean?

---@param workload table
---@param parameters table
---@param field string
---@param work_left integer how many entries it may fold again
---@return table
function lockstep.invariant(workload, parameters, field, work_left)
  local invariant, operations = workload.invariants[field], workload.operations
  local guessing = invariant.ok ~= nil and invariant.unknown == nil
  local folds, in_order, open, logged = {}, {}, {}, 0
  local parties = setmetatable({}, { __mode = "k" })
  local findings, undecided = nil, false

  ---@return table
  local function initial_state()
    local initial = invariant.initial or {}
    if type(initial) == "function" then initial = initial(parameters) else initial = values.copy(initial) end
    if type(initial) ~= "table" then
      mistake(("the state of `%s` must be a table, which its functions change"):format(field), "invariants." .. field)
    end
    return initial
  end

  ---@param state table
  ---@param entry Entry
  ---@return any finding, table ... calls
  local function apply(state, entry)
    local handler, subject = invariant[entry.handler], entry.subject
    if entry.fields then
      -- In a second fold, the table must not tell what comes later.
      for name in next, entry.fields.op and subject or {} do subject[name] = nil end
      for name, value in next, entry.fields do subject[name] = value end
      return
    end
    if not subject then return handler(state, parameters) end
    if entry.guess and not entry.taken then return end
    if not entry.guess or operations[subject.op].returns ~= "value" then return handler(state, subject, parameters) end
    -- Nobody knows its result, so nothing can be wrong with it.
    pcall(handler, state, subject, parameters)
  end

  ---@param fold Fold
  ---@return table? state nil if there is a new finding on the way
  ---@return string? finding
  local function fold_again(fold)
    local state = initial_state()
    for place, entry in ipairs(fold.log) do
      if place % entries_between_pauses == 1 then yield(request.sleep) end
      if entry.handler then work_left = work_left - 1 end
      local finding = apply(state, entry)
      if finding and not entry.reported then return nil, place .. tostring(finding) end
    end
    return state
  end

  ---@param fold Fold
  ---@return table? state under guesses that give no new finding, which stay
  local function try_every_choice(fold)
    local guesses = fold.guesses
    -- A Gray code: each choice differs from the last in one guess, and the last from the first.
    for choice = 1, 1 << #guesses do
      local place = #guesses
      while choice & 1 << #guesses - place == 0 and place > 1 do place = place - 1 end
      guesses[place].taken = not guesses[place].taken
      local state = choice < 1 << #guesses and fold_again(fold)
      if state then return state end
    end
  end

  ---A guess that changes the finding has a part in it, so only those are followed further.
  ---@param fold Fold
  ---@param seen table<string, true>
  ---@return table? state under guesses that give no new finding, which stay
  local function follow_findings(fold, seen)
    for place = #fold.guesses, 1, -1 do
      if work_left <= 0 then return nil end
      local guess = fold.guesses[place]
      guess.taken = not guess.taken
      local state, finding = fold_again(fold)
      if finding and not seen[finding] then
        seen[finding] = true
        state = follow_findings(fold, seen)
      end
      if state then return state end
      guess.taken = not guess.taken
    end
  end

  ---@param fold Fold
  ---@param entry Entry the latest, which gave a finding
  ---@param finding string
  ---@return "explained"|"proven"|"undecided"
  local function guess_again(fold, entry, finding)
    if #fold.guesses == 0 then return "proven" end
    if not fold.log or work_left <= 0 then return "undecided" end
    local few = #fold.guesses <= most_guesses_in_proof
    local state
    if few then state = try_every_choice(fold) else state = follow_findings(fold, { [#fold.log .. finding] = true }) end
    if not state and not few then return "undecided" end
    entry.reported = not state
    -- The calls' tables hold what the last fold left in them.
    fold.state = state or fold_again(fold) or fold.state
    return state and "explained" or "proven"
  end

  ---@param fold Fold
  ---@param entry Entry
  ---@param finding any
  ---@param ... any the calls that it names
  local function judge(fold, entry, finding, ...)
    if not finding then return end
    if type(finding) ~= "string" then
      mistake(("`%s` of `%s` returned %s; return a sentence if the invariant is broken, and else nothing"):format(
        entry.handler, field, type(finding) == "table" and "a table" or tostring(finding)), "invariants." .. field)
    end
    local answer = guess_again(fold, entry, finding)
    if answer == "undecided" then undecided, fold.stopped, fold.log = true, true, nil end
    if answer ~= "proven" then return end
    entry.reported = true
    local subject, named = entry.subject or {}, table.pack(...)
    local found = { finding, fold.key, parties[subject] or parties[subject.call or subject] }
    for place = 1, named.n do found[#found + 1] = parties[named[place] or named] end
    findings = findings or {}
    findings[#findings + 1] = found
  end

  ---@param fold Fold
  ---@param entry Entry
  local function log(fold, entry)
    if not guessing or not fold.log then return end
    logged = logged + 1
    fold.log[#fold.log + 1] = entry
    if logged > most_logged then fold.log = nil end
  end

  ---@param call table
  ---@param fields table
  local function update(call, fields)
    local entry = { subject = call, fields = fields }
    log(parties[call].fold, entry)
    apply({}, entry)
  end

  ---@param fold Fold
  ---@param handler string
  ---@param subject table?
  ---@param guess boolean?
  local function feed(fold, handler, subject, guess)
    if not invariant[handler] or fold.stopped then return end
    local entry = { handler = handler, subject = subject, guess = guess }
    if guess then fold.guesses[#fold.guesses + 1] = entry end
    log(fold, entry)
    judge(fold, entry, apply(fold.state, entry))
  end

  ---@return table[]? each the sentence, the key, and then its parties
  local function take_findings()
    local taken = findings
    findings = nil
    return taken
  end

  local check = {}

  ---@param party integer[] the call's id, its client and its start
  ---@param key integer
  ---@param call table
  function check.started(party, key, call)
    if not folds[key] then
      folds[key] = { key = key, state = initial_state(), log = {}, guesses = {} }
      in_order[#in_order + 1] = folds[key]
    end
    party.fold, parties[call], open[party[1]] = folds[key], party, call
    if guessing then log(folds[key], { subject = call, fields = values.copy(call) }) end
    feed(folds[key], "started", call)
    return take_findings()
  end

  ---@param id integer
  ---@param now_ms number
  ---@param handler "ok"|"refused"|"unknown"
  ---@param after_fault boolean
  ---@param result any
  ---@param reason string?
  function check.ended(id, now_ms, handler, after_fault, result, reason)
    local call = open[id]
    update(call, {
      ended_ms = now_ms, after_fault = after_fault, result = result, reason = reason, unknown = handler == "unknown",
    })
    if not call.unknown then feed(parties[call].fold, handler, call) end
    return take_findings()
  end

  ---@param id integer
  ---@param now_ms number
  function check.quiet(id, now_ms)
    local call = open[id]
    if not call then return end
    local fold = parties[call].fold
    open[id] = nil
    update(call, { quiet_ms = now_ms, ended_ms = call.unknown and now_ms or nil })
    if call.unknown then
      feed(fold, "unknown", call)
      if guessing and not operations[call.op].read_only then feed(fold, "ok", call, true) end
    end
    feed(fold, "quiet", call)
    return take_findings()
  end

  ---@param id integer
  ---@param now_ms number
  ---@param handler "db_get"|"db_set"|"effect"
  ---@param access table
  function check.accessed(id, now_ms, handler, access)
    access.call, access.time_ms = open[id], now_ms
    -- A task that `setup` spawned belongs to no key.
    for _, fold in ipairs(access.call and { parties[access.call].fold } or in_order) do feed(fold, handler, access) end
    return take_findings()
  end

  ---@return boolean
  function check.follows_effects() return invariant.effect ~= nil end

  ---@return table[]? findings
  ---@return boolean undecided
  function check.finish()
    for _, fold in ipairs(in_order) do feed(fold, "finish") end
    return take_findings(), undecided
  end

  return check
end
