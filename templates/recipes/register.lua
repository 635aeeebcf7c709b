-- A value with compare-and-set. Put your own commands and scripts in place of these, and lockstep will try to
-- break them.
--
-- c:call(...) sends a command, and c:eval(script, keys, args) runs a script. A nil reply is false. Both raise when
-- the connection fails or times out; let them, and the call counts as one of unknown outcome.

-- To test the very file that you deploy, write script("replace.lua"), with its path from this folder.
-- Take out the first line to see a failure: a writer then replaces a value that it never saw.
local replace = [[
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2])
  return 1]]

return {
  workload = "register",
  summary = "Our compare-and-set",

  -- The value goes in a table, since a bare false would be a refusal.
  read = function(c, cell) return { value = c:call("GET", cell.key) } end,

  -- It has succeeded unless it raises.
  write = function(c, cell) c:call("SET", cell.key, cell.value) end,

  -- Returns whether cell.value replaced cell.expected. Lua takes 0 as true, hence the comparison.
  -- Leave it out if your code only reads and writes.
  cas = function(c, cell) return c:eval(replace, { cell.key }, { cell.expected, cell.value }) == 1 end,
}
