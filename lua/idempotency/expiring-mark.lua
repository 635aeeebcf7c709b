-- Broken: SET NX marks the request as running, for one TTL.
-- An attempt that dies or pauses after its effect leaves no answer, so a retry has the effect again.

local day_ms = 86400000

---@type lockstep.IdempotencyRecipe
return {
  workload = "idempotency",
  summary = "Broken: the mark of an attempt expires, so a retry repeats the effect",
  handle = function(c, request)
    local key = request.key .. ":" .. request.id
    if c:call("SET", key, "running", "NX", "PX", request.ttl_ms) then
      local receipt = c:effect(request)
      c:call("SET", key, receipt, "PX", day_ms)
      return { value = receipt }
    end
    local record = c:call("GET", key)
    if not record or record == "running" then return false, "in progress" end
    return { value = record }
  end,
}
