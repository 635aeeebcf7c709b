-- leader/lease, but a candidate doubles its pause after each refusal, without limit.
-- Broken: the longer a leader lasts, the longer its rivals sleep, and nobody leads when it is gone.

local renew = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

local resign = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@param c lockstep.Client
---@param lock lockstep.Lock
---@param started integer when the campaign began
---@param deadline integer when it must step down, unless it has renewed
local function lead(c, lock, started, deadline)
  lock.renewer = c:spawn(function()
    while true do
      c:sleep(lock.ttl_ms / 4)
      local asked = c:now()
      local answered, renewed = pcall(c.eval, c, renew, { lock.key }, { lock.token, lock.ttl_ms })
      if answered and renewed == 1 then
        deadline = asked + lock.ttl_ms * 4 // 5
        c:extended(lock, asked - started + lock.ttl_ms)
      elseif answered then
        lock.timer:cancel()
        return c:lost(lock)
      end
    end
  end)
  lock.timer = c:spawn(function()
    while c:now() < deadline do
      c:sleep(math.max(0, deadline - c:now()))
    end
    lock.renewer:cancel()
    c:lost(lock)
  end)
end

---@type lockstep.LockRecipe
return {
  workload = "lock",
  waits = true,
  summary = "Candidates back off without limit",
  acquire = function(c, lock)
    local started = c:now()
    local pause = lock.ttl_ms / 5
    while true do
      local asked = c:now()
      local deadline = asked + lock.ttl_ms * 4 // 5
      local elected = c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms)
      if elected and c:now() < deadline then
        lead(c, lock, started, deadline)
        return { lease_ms = asked - started + lock.ttl_ms }
      end
      -- The reply came too late to lead on.
      if elected then c:eval(resign, { lock.key }, { lock.token }) end
      if asked - started >= lock.wait_ms then return false end
      c:sleep(math.min(pause, started + lock.wait_ms - asked))
      pause = 2 * pause
    end
  end,
  release = function(c, lock)
    lock.renewer:cancel()
    lock.timer:cancel()
    c:eval(resign, { lock.key }, { lock.token })
  end,
}
