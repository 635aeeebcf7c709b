-- One SET NX PX per call, as the benchmark tools are told to send. That is a limiter of one call a window.
return {
  workload = "limiter",
  summary = "SET NX PX, and nothing else",
  contract = "fixed",
  allow = function(c, request) return c:call("SET", request.key, request.id, "NX", "PX", request.window_ms) end,
}
