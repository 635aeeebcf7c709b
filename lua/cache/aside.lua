-- Broken: cache-aside as most tutorials give it.
-- A reader that has the old row can cache it after a writer's DEL, and it is then served for a whole TTL.

---@type lockstep.CacheRecipe
return {
  workload = "cache",
  summary = "Broken: a slow reader caches the old row after the write has deleted the entry",
  read = function(c, item)
    local cached = c:call("GET", item.key)
    if cached then return { value = cached } end
    local value = c.db:get(item.key)
    if value then c:call("SET", item.key, value, "PX", item.ttl_ms) end
    return { value = value }
  end,
  write = function(c, item)
    c.db:set(item.key, item.value)
    c:call("DEL", item.key)
  end,
}
