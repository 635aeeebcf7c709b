-- Wrong: the deadline is by the client's clock, and is compared with another client's.
return {
  workload = "lock",
  summary = "SETNX of a deadline; GETSET takes over a lock whose deadline has passed",
  acquire = function(c, lock)
    lock.deadline = c:now() + lock.ttl_ms + 1
    if c:call("SETNX", lock.key, lock.deadline) == 1 then return true end
    if tonumber(c:call("GET", lock.key) or 0) >= c:now() then return false end
    return tonumber(c:call("GETSET", lock.key, lock.deadline) or 0) < c:now()
  end,
  release = function(c, lock)
    if c:now() < lock.deadline then c:call("DEL", lock.key) end
  end,
}
