-- One SET NX PX per call, as the benchmark tools are told to send. The lock is left to expire.
return {
  workload = "lock",
  summary = "SET NX PX, and nothing else",
  acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end,
  release = function() end,
}
