-- Broken: SET NX marks the request as running, for as long as its answer is kept.
-- An attempt that dies leaves the mark, and every retry is refused for a day.

local day_ms = 86400000

---@type lockstep.IdempotencyRecipe
return {
  workload = "idempotency",
  summary = "Broken: an attempt that dies blocks its request for a day",
  handle = function(c, request)
    local key = request.key .. ":" .. request.id
    if c:call("SET", key, "running", "NX", "PX", day_ms) then
      local receipt = c:effect(request)
      c:call("SET", key, receipt, "PX", day_ms)
      return { value = receipt }
    end
    local record = c:call("GET", key)
    if not record or record == "running" then return false, "in progress" end
    return { value = record }
  end,
}
