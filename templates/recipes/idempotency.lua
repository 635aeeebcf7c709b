-- Idempotency keys. Put your own commands and scripts in place of these, and lockstep will try to break them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- To test the very file that you deploy, write script("begin.lua"), with its path from this folder.
-- A request's record is "running:DEADLINE", then "answer:ANSWER", and is kept for a day. Nobody can tell whether an
-- attempt that missed its deadline had its effect, so it is closed as failed.
-- Make the last line return 'yours' to see a failure: a retry then repeats the effect.
local begin = [[
  local clock = redis.call('TIME')
  local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
  local record = redis.call('GET', KEYS[1])
  if not record then
    redis.call('SET', KEYS[1], string.format('running:%d', now + ARGV[1]), 'EX', 86400)
    return 'yours'
  end
  local deadline = string.match(record, '^running:(%d+)')
  if not deadline or now < tonumber(deadline) then return record end
  redis.call('SET', KEYS[1], 'answer:failed', 'EX', 86400)
  return 'answer:failed']]

-- The first answer stands, so a late attempt answers "failed" too.
local finish = [[
  local record = redis.call('GET', KEYS[1])
  if record and string.match(record, '^answer:') then return record end
  redis.call('SET', KEYS[1], 'answer:' .. ARGV[1], 'EX', 86400)
  return 'answer:' .. ARGV[1]
]]

return {
  workload = "idempotency",
  summary = "Our idempotency keys",

  -- Copies of a request have the same request.id. An attempt may take request.ttl_ms.
  handle = function(c, request)
    local keys = { request.key .. ":" .. request.id }
    local record = c:eval(begin, keys, { request.ttl_ms })
    if record == "yours" then
      -- This stands for what must not happen twice, such as a payment.
      local receipt = c:effect(request)
      record = c:eval(finish, keys, { receipt })
    end
    -- A refusal has the client send the request again.
    if record:find("^running:") then return false, "in progress" end
    return { value = record:match("^answer:(.*)") }
  end,
}
