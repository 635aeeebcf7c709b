-- Sound: one script checks all the seats, and then takes them.
local book = [[
  for i = 2, #ARGV do if redis.call('HEXISTS', KEYS[1], ARGV[i]) == 1 then return 0 end end
  for i = 2, #ARGV do redis.call('HSET', KEYS[1], ARGV[i], ARGV[1]) end
  return 1]]

return {
  workload = "seats",
  book = function(c, call) return c:eval(book, { call.key }, { call.buyer, table.unpack(call.seats) }) == 1 end,
  taken = function(c, call) return { value = c:call("HKEYS", call.key) } end,
}
