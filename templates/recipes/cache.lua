-- A cache in front of a database. Put your own commands and scripts in place of these, and lockstep will try to break
-- them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- To test the very file that you deploy, write script("look.lua"), with its path from this folder.
-- A reader that misses leaves a lease in place of the value. A write deletes either.
local look = [[
  local entry = redis.call('GET', KEYS[1])
  if entry then return entry end
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
  return ARGV[1]
]]

-- Take out the first line to see a failure: a slow reader then caches an old row after a write.
local fill = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
  return 1]]

local leases = 0

return {
  workload = "cache",
  summary = "Our cache",

  -- c.db stands for your database, and faults hit before and after each request to it. A missing row is false.
  -- The value goes in a table, since a bare false would be a refusal.
  read = function(c, item)
    leases = leases + 1
    local mine = ("lease:%d:%d"):format(c.id, leases)
    local cached = c:eval(look, { item.key }, { mine, item.ttl_ms })
    if not cached:find("^lease:") then return { value = cached } end
    local row = c.db:get(item.key)
    if row and cached == mine then c:eval(fill, { item.key }, { mine, row, item.ttl_ms }) end
    return { value = row }
  end,

  -- It has succeeded unless it raises. From then on, no read may return an older value.
  write = function(c, item)
    c.db:set(item.key, item.value)
    c:call("DEL", item.key)
  end,
}
