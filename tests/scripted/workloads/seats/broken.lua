-- Broken: it checks that the seats are free and then takes them, so two parties can pass the check together.
return {
  workload = "seats",
  book = function(c, call)
    local fields = {}
    for i, buyer in ipairs(c:call("HMGET", call.key, table.unpack(call.seats))) do
      if buyer then return false end
      fields[2 * i - 1], fields[2 * i] = call.seats[i], call.buyer
    end
    c:call("HSET", call.key, table.unpack(fields))
    return true
  end,
  taken = function(c, call) return { value = c:call("HKEYS", call.key) } end,
}
