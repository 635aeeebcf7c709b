-- Players submit scores. The board keeps the best score of each, and lists the leaders in order.
local function leaders(best, count)
  local players = {}
  for player in pairs(best) do players[#players + 1] = player end
  table.sort(players, function(a, b)
    if best[a] ~= best[b] then return best[a] > best[b] end
    return a > b -- Redis orders ties by name
  end)
  return { table.unpack(players, 1, math.min(count, #players)) }
end

return {
  name = "leaderboard",
  parameters = { players = { default = 3, vary = { 1, 5 } }, shown = 3 },

  operations = {
    submit = { arguments = { "player", "score" }, returns = "nothing" },
    top = { arguments = { "count" }, returns = "value", read_only = true },
    best = { arguments = { "player" }, returns = "value", read_only = true, optional = true },
  },

  iteration = function(w)
    local player = "player" .. w:pick(w.parameters.players)
    w:call("submit", { player = player, score = w:pick(1000) })
    if w:chance(0.3) then w:call("top", { count = w.parameters.shown }) end
    if w.has.best and w:chance(0.5) then w:call("best", { player = player }) end
  end,

  probe = function(w) return (w:call("top", { count = w.parameters.players })) end,

  model = {
    initial = {},
    step = function(best, call)
      if call.op == "top" then return best, leaders(best, call.count) end
      if call.op == "submit" then best[call.player] = math.max(best[call.player] or 0, call.score) end
      return best, best[call.player]
    end,
  },
}
