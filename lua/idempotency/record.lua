-- A record for each request, which is never given to a second attempt.
-- Nobody can tell whether an attempt that has outlasted the TTL had its effect. Running it again could repeat that, so
-- the next copy closes the record with the answer "failed", which all copies then get, the late attempt too.

local day_ms = 86400000

-- The record is "running:DEADLINE", and then "answer:ANSWER".
local begin = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local record = redis.call('GET', KEYS[1])
  if not record then
    redis.call('SET', KEYS[1], string.format('running:%d', now + ARGV[1]), 'PX', ARGV[2])
    return 'yours'
  end
  local deadline = string.match(record, '^running:(%d+)')
  if not deadline or now < tonumber(deadline) then return record end
  redis.call('SET', KEYS[1], 'answer:failed', 'PX', ARGV[2])
  return 'answer:failed']]
local finish = [[
  local record = redis.call('GET', KEYS[1])
  if record and string.match(record, '^answer:') then return record end
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
  return ARGV[1]
]]

---@type lockstep.IdempotencyRecipe
return {
  workload = "idempotency",
  summary = "A record for each request; an attempt that dies is closed as failed, and never run again",
  handle = function(c, request)
    local key = request.key .. ":" .. request.id
    local record = c:eval(begin, { key }, { request.ttl_ms, day_ms })
    if record == "yours" then record = c:eval(finish, { key }, { "answer:" .. c:effect(request), day_ms }) end
    local answer = record:match("^answer:(.*)")
    if not answer then return false, "in progress" end
    return { value = answer }
  end,
}
