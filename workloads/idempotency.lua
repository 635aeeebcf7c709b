-- Idempotency keys: clients send requests, and send them again, at once or later. Each has a side effect, `c:effect`.

-- A long run could not keep them all. Only the last few, and those that got no answer, come again.
local remembered_requests = 5000
local repeated_requests = 3
local most_probed_requests = 200

local latest, unanswered = {}, {}

---@param w lockstep.Iteration
---@param id string
---@return boolean answered
local function send(w, id)
  local ok = w:call("handle", { id = id })
  if ok then unanswered[w.key][id] = nil end
  return ok
end

---@param w lockstep.Iteration
---@return string
local function new_request(w)
  local id = w:unique("request")
  latest[w.key], unanswered[w.key] = latest[w.key] or {}, unanswered[w.key] or {}
  table.insert(latest[w.key], 1, id)
  latest[w.key][repeated_requests + 1] = nil
  unanswered[w.key][id] = true
  return id
end

---What an invariant remembers of one request.
---@param state table
---@param id string
---@return table
local function request_of(state, id)
  if not state.recent or state.count == remembered_requests then
    state.recent, state.older, state.count = {}, state.recent or {}, 0
  end
  if not state.recent[id] then state.recent[id], state.count = state.older[id] or {}, state.count + 1 end
  return state.recent[id]
end

---@param effect table
---@return string
local function id_of(effect)
  local named = effect.id:find("^request%d+$")
  return (named or not effect.call) and effect.id or effect.call.id
end

local function ignore() end

local at_most_once = {
  summary = "A request has its effect at most once, however often it is sent",
  effect = function(state, effect)
    local request = request_of(state, id_of(effect))
    local first = request.effect
    request.effect = effect
    if first then
      return ("%s had its effect twice: at %.1f ms and at %.1f ms"):format(
        id_of(effect), first.time_ms, effect.time_ms), first.call
    end
  end,
}

local same_answer = {
  summary = "Each copy of a request that is answered gets the same answer",
  ok = function(state, call)
    local request = request_of(state, call.id)
    request.answered = request.answered or call
    local first = request.answered
    if not same(first.result, call.result) then
      return ("%s was answered %s to client %d, and then %s to client %d"):format(
        call.id, show(first.result), first.client, show(call.result), call.client), first
    end
  end,
  unknown = ignore,
}

---@param call table
---@return string[] words of its answer, with the punctuation between them, and without the request's id
local function words_of(call)
  local words = {}
  for word, gap in show(call.result):gsub(call.id .. "%f[%D]", "ID"):gmatch("(%w*)(%W*)") do
    words[#words + 1], words[#words + 2] = word, gap
  end
  return words
end

---@param words string[] three, of which the last two differ
---@return boolean alike all could be ids or times of one kind: random ones, or counted ones
local function generated_alike(words)
  -- An id of zeros is a usual way to say that there is none.
  if not words[1]:find("[^0]") then return false end
  local all, length = table.concat(words), #words[1]
  if #words[2] == length and #words[3] == length and length >= (all:find("%X") and 12 or 4) then return true end
  local letters = words[1]:gsub("%d+", "0")
  return words[1]:find("[1-9]") ~= nil and letters == words[2]:gsub("%d+", "0") and letters == words[3]:gsub("%d+", "0")
end

---@param call table
---@param successes table[] one or two
---@return boolean like the answer differs from a success only where successes differ from each other
local function answered_like(call, successes)
  if #successes == 0 then return false end
  local words, one, other = words_of(call), words_of(successes[1]), words_of(successes[#successes])
  if #words ~= #one or #one ~= #other then return false end
  -- A bare number may be a code for failure.
  local may_vary = not tonumber(call.result)
  for place, word in ipairs(words) do
    local varies = may_vary and one[place] ~= other[place]
    if word ~= one[place] and not (varies and generated_alike({ word, one[place], other[place] })) then return false end
  end
  return true
end

-- After a fault the answer may be that the request failed. That cannot be the answer of an undisturbed success.
local no_lost_request = {
  summary = "A request that is answered like a success has had its effect",
  started = function(state, call)
    local request = request_of(state, call.id)
    request.open, request.copies = (request.open or 0) + 1, (request.copies or 0) + 1
    request.first = request.first or call
    -- A lower number may be that of a request which was forgotten, with its effect.
    local number = tonumber(call.id:match("%d+$")) or 0
    if number > (state.highest or 0) then state.highest, request.known_from_start = number, true end
  end,
  initial = { suspects = {} },
  effect = function(state, effect) request_of(state, id_of(effect)).done, state.suspects[id_of(effect)] = true, nil end,
  ok = function(state, call)
    local request = request_of(state, call.id)
    request.answered = call
    if request.done and request.copies == 1 and not call.after_fault then
      state.successes = { call, state.successes and state.successes[1] }
    end
  end,
  unknown = function(state, call) request_of(state, call.id).disturbed = true end,
  quiet = function(state, call)
    local request = request_of(state, call.id)
    request.open = (request.open or 1) - 1
    request.disturbed = request.disturbed or call.after_fault
    if request.open > 0 or not request.answered or request.done then return end
    if not request.disturbed then
      request.done = true
      return ("%s was answered %s, but never had its effect"):format(call.id, show(request.answered.result)),
        request.answered
    end
    if request.known_from_start and answered_like(request.answered, state.successes or {}) then
      state.suspects[call.id] = state.suspects[call.id] or { request.answered, request.first }
    end
  end,
  -- Until then, a task that looks for abandoned requests may yet have the effect.
  finish = function(state)
    local latest_id
    for id, calls in pairs(state.suspects) do
      if not latest_id or calls[1].ended_ms > state.suspects[latest_id][1].ended_ms then latest_id = id end
    end
    if not latest_id then return end
    local answered, first = table.unpack(state.suspects[latest_id])
    return ("%s was answered %s, as a success is, but never had its effect"):format(latest_id, show(answered.result)),
      answered, first
  end,
}

---@type lockstep.Workload
return {
  operations = { handle = { arguments = { "id" }, returns = "value" } },

  iteration = function(w)
    local fresh = w:chance(0.3) or not latest[w.key]
    local back = w:pick({ 1, 1, 2, repeated_requests })
    send(w, fresh and new_request(w) or latest[w.key][back] or latest[w.key][1])
  end,

  -- A request that stays unanswered is blocked by an attempt that died.
  probe = function(w)
    local served, left = true, most_probed_requests
    for id in pairs(unanswered[w.key] or {}) do
      served, left = send(w, id) and served, left - 1
      if left == 0 then break end
    end
    if not served then return false end
    for _, id in ipairs(latest[w.key] or {}) do served = served and send(w, id) end
    return served and send(w, new_request(w))
  end,

  invariants = { at_most_once = at_most_once, same_answer = same_answer, no_lost_request = no_lost_request },
}
