-- A list: LPUSH to put, RPOP to claim, and nothing to do when the work is done.
-- Broken: once popped, a task exists only in its worker, and dies with it.

---@type lockstep.QueueRecipe
return {
  workload = "queue",
  summary = "RPOP, then work",
  put = function(c, queue) return c:call("LPUSH", queue.key, queue.task) > 0 end,
  claim = function(c, queue)
    local task = c:call("RPOP", queue.key)
    return task and { task = task }
  end,
  finish = function() return true end,
}
