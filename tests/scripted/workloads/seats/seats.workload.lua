-- Parties book seats side by side, all or none. No seat is sold twice, and the map shows each sale.
return {
  name = "seats",
  parameters = { seats = { default = 12, min = 4, vary = { 4, 30 } }, party = { default = 3, max = 4 } },

  operations = {
    book = { arguments = { "seats", "buyer" }, returns = "yes_or_no" },
    taken = { arguments = {}, returns = "value", read_only = true },
  },

  iteration = function(w)
    if w:chance(0.2) then return w:call("taken", {}) end
    local size, seats = w:pick(w.parameters.party), {}
    local first = w:pick(w.parameters.seats - size + 1)
    for i = 1, size do seats[i] = "seat" .. (first + i - 1) end
    w:call("book", { seats = seats, buyer = w:unique("buyer") })
  end,

  probe = function(w) w:call("taken", {}) end,

  invariants = {
    sold_once = { -- both have only `ok`, and leave calls of unknown outcome to lockstep
      summary = "A seat is sold once",
      ok = function(sales, call)
        for _, seat in ipairs(call.seats or {}) do
          local first = sales[seat]
          if first then return ("%s went to %s and to %s"):format(seat, first.buyer, call.buyer), first end
          sales[seat] = call
        end
      end,
    },
    sold_is_taken = {
      summary = "Once the faults have ended, the map shows each seat that was sold",
      ok = function(sold, call)
        for _, seat in ipairs(call.seats or {}) do sold[seat] = call end
        if call.op ~= "taken" or not call.probe or call.unknown then return end
        local shown = {}
        for _, seat in ipairs(call.result or {}) do shown[seat] = true end
        for seat, sale in pairs(sold) do
          if not shown[seat] then return seat .. " was sold, but the map shows it free", sale end
        end
      end,
    },
  },
}
