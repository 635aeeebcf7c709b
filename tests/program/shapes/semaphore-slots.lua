local give_back = [[
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end]]

return {
  workload = "lock",
  summary = "One key per permit, tried in turn",
  acquire = function(c, lock)
    for slot = 1, lock.permits do
      lock.slot = lock.key .. ":slot:" .. slot
      if c:call("SET", lock.slot, lock.token, "NX", "PX", lock.ttl_ms) then return true end
    end
    return false
  end,
  release = function(c, lock) c:eval(give_back, { lock.slot }, { lock.token }) end,
}
