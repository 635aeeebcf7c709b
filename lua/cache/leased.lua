-- Cache-aside with leases, as memcached has them. A reader that misses leaves a lease in place of the value, and fills
-- the entry only if that lease is still there. A write deletes either, so a value that was read before it is never
-- cached after it.

local look = [[
  local entry = redis.call('GET', KEYS[1])
  if entry then return entry end
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
  return ARGV[1]
]]
local fill = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
  return 1]]

local leases = 0

---@type lockstep.CacheRecipe
return {
  workload = "cache",
  summary = "Cache-aside, filled only under a lease that a write revokes",
  read = function(c, item)
    leases = leases + 1
    local lease = ("lease:%d:%d"):format(c.id, leases)
    local entry = c:eval(look, { item.key }, { lease, item.ttl_ms })
    if not entry:find("^lease:") then return { value = entry } end
    local value = c.db:get(item.key)
    if value and entry == lease then c:eval(fill, { item.key }, { lease, value, item.ttl_ms }) end
    return { value = value }
  end,
  write = function(c, item)
    c.db:set(item.key, item.value)
    c:call("DEL", item.key)
  end,
}
