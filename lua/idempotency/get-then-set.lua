-- Broken: looks for the request's record, and then marks it as running, in two commands.
-- Two copies that arrive together both find none, and both have the effect.

local day_ms = 86400000

---@type lockstep.IdempotencyRecipe
return {
  workload = "idempotency",
  summary = "Broken: GET and then SET, so two copies of a request both run",
  handle = function(c, request)
    local key = request.key .. ":" .. request.id
    local record = c:call("GET", key)
    if record == "running" then return false, "in progress" end
    if record then return { value = record } end
    c:call("SET", key, "running", "PX", request.ttl_ms)
    local receipt = c:effect(request)
    c:call("SET", key, receipt, "PX", day_ms)
    return { value = receipt }
  end,
}
