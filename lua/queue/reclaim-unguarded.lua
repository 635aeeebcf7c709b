-- A claim moves the task to a processing list and notes a deadline. A sweeper finds overdue tasks, then requeues them.
-- Broken: two sweepers find the same task and both requeue it, so two workers claim it at once.

local claim = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  local task = redis.call('LMOVE', KEYS[1], KEYS[2], 'RIGHT', 'LEFT')
  if task then redis.call('ZADD', KEYS[3], now + ARGV[1], task) end
  return task]]

local finish = [[
  redis.call('ZREM', KEYS[3], ARGV[1])
  return redis.call('LREM', KEYS[2], 0, ARGV[1])]]

local find_overdue = [[
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  return redis.call('ZRANGEBYSCORE', KEYS[3], '-inf', now - 1)]]

local requeue = [[
  redis.call('ZREM', KEYS[3], ARGV[1])
  redis.call('LREM', KEYS[2], 0, ARGV[1])
  redis.call('RPUSH', KEYS[1], ARGV[1])]]

---@param queue lockstep.Queue
---@return string[]
local function keys_of(queue) return { queue.key, queue.key .. ":processing", queue.key .. ":deadlines" } end

---@type lockstep.QueueRecipe
return {
  workload = "queue",
  summary = "LMOVE to a processing list; a sweeper checks, then requeues",
  put = function(c, queue) return c:call("LPUSH", queue.key, queue.task) > 0 end,
  claim = function(c, queue)
    local task = c:eval(claim, keys_of(queue), { queue.ttl_ms })
    return task and { task = task }
  end,
  finish = function(c, queue) return c:eval(finish, keys_of(queue), { queue.task }) > 0 end,
  sweep = function(c, queue)
    for _, task in ipairs(c:eval(find_overdue, keys_of(queue), {})) do c:eval(requeue, keys_of(queue), { task }) end
  end,
}
