-- Broken: cache/leased, but each hit renews the entry's TTL.
-- A writer that dies between the database and its DEL leaves an old value, which lives as long as it is read.

local look = [[
  local entry = redis.call('GET', KEYS[1])
  if entry then
    redis.call('PEXPIRE', KEYS[1], ARGV[2])
    return entry
  end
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
  summary = "Broken: each hit renews the TTL, so an entry that missed its DEL never expires",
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
