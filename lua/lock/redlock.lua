-- Redlock: SET NX PX on each of several independent nodes. It is granted with a majority, for the TTL less the time
-- that took. A node that restarts without its data votes a second time, and a pause outlasts it like any other lease.

local unlock = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])]]

---@type lockstep.Connection[]
local connections = {}

---@param c lockstep.Client
---@param lock lockstep.Lock
---@param ask fun(connection: lockstep.Connection): any
---@return integer agreed, integer silent
local function ask_all(c, lock, ask)
  local agreed, silent = 0, 0
  for index, node in ipairs(c.nodes) do
    -- So short a timeout that a minority which does not answer takes less than half of the TTL.
    connections[index] = connections[index] or c:connect(node, math.max(1, lock.ttl_ms // #c.nodes))
    local answered, answer = pcall(ask, connections[index])
    if not answered then
      silent = silent + 1
    elseif answer then
      agreed = agreed + 1
    end
  end
  return agreed, silent
end

---@param c lockstep.Client
---@param lock lockstep.Lock
---@return integer silent
local function unlock_all(c, lock)
  local _, silent = ask_all(c, lock, function(node) return node:eval(unlock, { lock.key }, { lock.token }) end)
  return silent
end

---@type lockstep.LockRecipe
return {
  workload = "lock",
  summary = "A majority of independent nodes, valid for the TTL less the time it took",
  acquire = function(c, lock)
    local started = c:now()
    local votes, silent = ask_all(c, lock, function(node)
      return node:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms)
    end)
    local validity = lock.ttl_ms - lock.ttl_ms // 100 - 2 -- less an allowance for the drift of clocks
    local majority = votes > #c.nodes // 2
    if majority and c:now() - started < validity then return { lease_ms = validity } end
    if unlock_all(c, lock) > 0 or silent > 0 then return false, "a node did not answer" end
    return false, majority and "too slow" or nil
  end,
  release = function(c, lock)
    if 2 * unlock_all(c, lock) >= #c.nodes then error({ kind = "connection", message = "no majority answered" }) end
  end,
}
