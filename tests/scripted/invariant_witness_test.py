"""Without shrinking, an invariant that names one call still gets a witness with the earlier calls that broke it."""
import re

from support import ProgramTest

PRIZES = """
return {
  name = "mine",
  operations = { win = { arguments = { "prize", "user" }, returns = "yes_or_no" } },
  iteration = function(w) w:call("win", { prize = "p" .. w:pick(20), user = w:unique("user") }) end,
  invariants = { holds = { unknown = function() end, ok = function(won, call)
    if won[call.prize] then return call.prize .. " was won twice" end
    won[call.prize] = true
  end } },
}"""

# A prize's mark expires.
EXPIRING = """
return {
  workload = "mine",
  win = function(c, call) return c:call("SET", call.key .. call.prize, call.user, "NX", "PX", 5000) == "OK" end,
}"""

BANK = """
return {
  name = "mine",
  operations = {
    transfer = { arguments = { "from", "to" }, returns = "nothing" },
    total = { returns = "value", read_only = true },
  },
  iteration = function(w)
    if w:chance(0.05) then return w:call("total") end
    local from = w:pick(6)
    w:call("transfer", { from = "a" .. from, to = "a" .. from % 6 + 1 })
  end,
  invariants = { holds = { unknown = function() end, ok = function(_, call)
    if call.op == "total" and tonumber(call.result) ~= 0 then return "the accounts add up to " .. call.result end
  end } },
}"""

ACCOUNTS = """
return {
  workload = "mine",
  transfer = function(c, call) TRANSFER end,
  total = function(c, call)
    local sum = 0
    for _, balance in ipairs(c:call("HVALS", call.key)) do sum = sum + balance end
    return { value = sum }
  end,
}"""

UNWATCHED = """
  local balance = c:call("HGET", call.key, call.from) or 0
  c:sleep(1)
  c:call("MULTI")
  c:call("HSET", call.key, call.from, balance - 1)
  c:call("HINCRBY", call.key, call.to, 1)
  c:call("EXEC")"""

PAYS_BACK = """
  local move = "redis.call('HINCRBY', KEYS[1], ARGV[1], -1) redis.call('HINCRBY', KEYS[1], ARGV[2], 1)"
  if not pcall(c.eval, c, move, { call.key }, { call.from, call.to }) then
    c:call("HINCRBY", call.key, call.from, 1)
  end"""

SCORES = """
return {
  name = "mine",
  operations = {
    submit = { arguments = { "player", "score" }, returns = "nothing" },
    best = { arguments = { "player" }, returns = "value", read_only = true },
  },
  iteration = function(w)
    local player = "p" .. w:pick(3)
    w:call("submit", { player = player, score = tonumber(w:unique("")) })
    if w:chance(0.2) then w:call("best", { player = player }) end
  end,
  invariants = { holds = {
    unknown = function() end,
    started = function(best, call) best[call] = best[call.player] or 0 end,
    ok = function(best, call)
      if call.op == "submit" then best[call.player] = math.max(best[call.player] or 0, call.score) return end
      if tonumber(call.result) < best[call] then return call.player .. " has lost its score of " .. best[call] end
    end,
  } },
}"""

# ZADD answers 0 when it changes a score.
READS_FIRST = """
return {
  workload = "mine",
  submit = function(c, call)
    local best = tonumber(c:call("ZSCORE", call.key, call.player) or 0)
    c:sleep(math.random(5))
    if call.score > best then c:call("ZADD", call.key, call.score, call.player) end
  end,
  best = function(c, call) return { value = c:call("ZSCORE", call.key, call.player) } end,
}"""

# The write that frees a prize has it as its second key.
FREES_BY_SECOND_KEY = """
return {
  workload = "mine",
  win = function(c, call)
    if c:call("SETNX", call.key .. call.prize, call.user) == 1 then return true end
    c:call("DEL", call.key .. call.user, call.key .. call.prize)
    return false
  end,
}"""


class InvariantWitnesses(ProgramTest):
    def witness(self, workload, recipe, settings=""):
        self.write("mine.workload.lua", workload)
        self.write("mine.lua", recipe)
        self.write("test.toml", "workload = './mine.workload.lua'\nrecipes = './mine.lua'\nvary = false\n"
                                "clients = 6\ncalls = 100\n" + settings)
        self.assert_status(self.lockstep("run", "test.toml", "--fail-fast"), 1)
        # This cuts the witness from the history as live does, but from one that repeats.
        history = self.folder / "lockstep-out" / self.report()["runs"][0]["history"]
        self.assert_status(self.lockstep("check", history, "--out", "checked"), 1)
        witness = self.report("checked")["runs"][0]["checks"]["holds"]["witness"]
        lines = (f"{line.get('process')} {line['text']} {line.get('reply', '')}" for line in witness["story"])
        return witness["summary"], "\n".join(lines)

    def test_a_second_winner_is_shown_with_the_first_and_no_other_prize(self):
        summary, story = self.witness(PRIZES, EXPIRING)
        prize = summary.split()[0]
        self.assertEqual(len(re.findall(rf"SET \S+{prize} .* PX 5000 OK", story)), 2, story)
        self.assertEqual(set(re.findall(r"SET \S+(p\d+) ", story)), {prize}, story)

    def test_a_second_winner_is_shown_with_the_write_in_between(self):
        summary, story = self.witness(PRIZES, FREES_BY_SECOND_KEY)
        self.assertRegex(story, rf"DEL \S+ \S+{summary.split()[0]} 1")

    def test_a_lost_score_is_shown_with_the_call_that_set_it(self):
        summary, story = self.witness(SCORES, READS_FIRST)
        player, score = re.match(r"(p\d) has lost its score of (\d+)", summary).groups()
        self.assertRegex(story, rf"ZSCORE \S+ {player} (?s:.*)ZADD \S+ {score} {player} ")

    def test_a_wrong_total_is_shown_with_a_race_on_one_field(self):
        _, story = self.witness(BANK, ACCOUNTS.replace("TRANSFER", UNWATCHED))
        races = re.finditer(r"(?ms)^(?=(\d+) HGET \S+ (a\d) (.*?)^\1 EXEC )", story)
        changes = r"(?m)^(?!{0} )(\d+) H(SET|INCRBY) \S+ {1} "
        self.assertTrue(any(re.search(rf"(?m)^{rival[0]} EXEC ", race[3]) for race in races
                            for rival in re.findall(changes.format(race[1], race[2]), story)), story)

    def test_a_wrong_total_is_shown_with_the_call_that_a_fault_hit(self):
        _, story = self.witness(BANK, ACCOUNTS.replace("TRANSFER", PAYS_BACK),
                                "faults = [{ name = 'connection-kill', chance = 0.02 }]")
        self.assertRegex(story, r"(?ms)^(\d+) connection-kill.*^\1 HINCRBY ")
