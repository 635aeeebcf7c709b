-- A deduction from stock or a balance. Put your own commands and scripts in place of these, and lockstep will try
-- to break them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- To test the very file that you deploy, write script("deduct.lua"), with its path from this folder.
-- Ask only whether `left < 1` to see a failure: a large order then oversells the last units.
local deduct = [[
  local left, wanted = tonumber(redis.call('GET', KEYS[1]) or 0), tonumber(ARGV[1])
  if left < wanted then return 0 end
  redis.call('DECRBY', KEYS[1], wanted)
  return 1]]

return {
  workload = "stock",
  summary = "Our deduction",

  -- Gets order.key, order.quantity, order.id and order.user. Returns false if there is too little left.
  -- Lua takes 0 as true, hence the comparison.
  deduct = function(c, order) return c:eval(deduct, { order.key }, { order.quantity }) == 1 end,

  -- lockstep fills the stock with SET and reads it with GET. If yours is kept otherwise, add `fill` and `read`.
}
