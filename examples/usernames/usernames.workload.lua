-- Users claim names and give them up. A name has at most one owner.
return {
  name = "usernames",
  parameters = { names = { default = 2, vary = { 1, 5 } } },

  operations = {
    claim = { arguments = { "name", "user" }, returns = "yes_or_no" },
    give_up = { arguments = { "name", "user" }, returns = "nothing" },
    owner = { arguments = { "name" }, returns = "value", read_only = true },
  },

  iteration = function(w)
    local name, user = "name" .. w:pick(w.parameters.names), w:unique("user")
    if w:chance(0.3) then
      w:call("owner", { name = name })
    elseif w:call("claim", { name = name, user = user }) and w:chance(0.9) then
      w:call("give_up", { name = name, user = user })
    end
  end,

  model = {
    initial = {},
    step = function(owners, call)
      local owner = owners[call.name]
      if call.op == "owner" then return owners, owner end
      if call.op == "claim" and not owner then owners[call.name] = call.user end
      if call.op == "give_up" and owner == call.user then owners[call.name] = nil end
      return owners, owner == nil
    end,
  },
}
