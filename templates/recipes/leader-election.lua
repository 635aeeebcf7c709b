-- A leader election. Put your own commands and scripts in place of these, and lockstep will try to break them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- To test the very file that you deploy, write script("renew.lua"), with its path from this folder.
-- Take out the first line to see a failure: a leader that was replaced then renews its successor's key.
local renew = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])]]

local resign = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

-- Renews in the background. c:extended reports each renewal, and c:lost that this client no longer leads.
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
  -- A renewal may hang, so another task watches the time.
  lock.timer = c:spawn(function()
    while c:now() < deadline do
      c:sleep(math.max(0, deadline - c:now()))
    end
    lock.renewer:cancel()
    c:lost(lock)
  end)
end

return {
  workload = "lock",
  waits = true,
  summary = "Our leader election",

  -- Campaigns until it leads, or lock.wait_ms has passed. Gets lock.key, lock.ttl_ms, and lock.token, which is
  -- unique to this campaign. If yours tries only once, take out `waits`, and lockstep calls it again and again.
  acquire = function(c, lock)
    local started = c:now()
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
      c:sleep(lock.ttl_ms / 5)
    end
  end,

  -- Resigns. It is called after c:lost too.
  release = function(c, lock)
    lock.renewer:cancel()
    lock.timer:cancel()
    c:eval(resign, { lock.key }, { lock.token })
  end,
}
