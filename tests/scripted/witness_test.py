"""A witness holds its cause, says what it leaves out, and comes once for each cause."""
import json
import re

from support import ProgramTest

LIVE = ("--mode", "live", "--set", "min_injections=0")

# It checks and deducts in a transaction, but watches nothing, amid bookkeeping on other keys.
UNWATCHED = """
return {
  workload = "stock",
  fill = function(c, item) c:call("SET", item.key, item.initial) end,
  read = function(c, item) return tonumber(c:call("GET", item.key)) end,
  deduct = function(c, order)
    for step = 1, 4 do c:call("INCR", c.prefix .. "audit:" .. step) end
    if tonumber(c:call("GET", order.key)) < order.quantity then return false end
    c:call("MULTI")
    c:call("DECRBY", order.key, order.quantity)
    c:call("EXEC")
    for step = 5, 8 do c:call("INCR", c.prefix .. "audit:" .. step) end
    return true
  end,
}"""

# A worker that takes over one overdue entry removes its consumer, and with it all else that it had pending.
DROPS_CONSUMERS = """
local ids = {}
local function take(entry) ids[entry[2][2]] = entry[1] return { task = entry[2][2] } end
return {
  workload = "queue",
  put = function(c, queue) c:call("XADD", queue.key, "*", "task", queue.task) end,
  claim = function(c, queue)
    pcall(c.call, c, "XGROUP", "CREATE", queue.key, "all", "0", "MKSTREAM")
    local own = "consumer" .. c.id
    local late = c:call("XPENDING", queue.key, "all", "IDLE", queue.ttl_ms, "-", "+", 1)[1]
    local taken = late and c:call("XCLAIM", queue.key, "all", own, queue.ttl_ms, late[1])[1]
    if taken then
      if late[2] ~= own then c:call("XGROUP", "DELCONSUMER", queue.key, "all", late[2]) end
      return take(taken)
    end
    local new = c:call("XREADGROUP", "GROUP", "all", own, "COUNT", 1, "STREAMS", queue.key, ">")
    return new and take(new[1][2][1])
  end,
  finish = function(c, queue) c:call("XACK", queue.key, "all", ids[queue.task]) end,
}"""

# A sliding log on the callers' clocks. With RARELY it also forgets to count one call in many.
CLIENT_CLOCK = """
local allow = [[
  redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[1] - ARGV[2])
  if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[3]) then return 0 end
  local number = redis.call('INCR', KEYS[2])
  if not (RARELY and number == 17) then redis.call('ZADD', KEYS[1], ARGV[1], number) end
  return 1]]
return {
  workload = "limiter",
  contract = "sliding",
  allow = function(c, call)
    return c:eval(allow, { call.key, call.key .. ":n" }, { c:now(), call.window_ms + 1, call.limit }) == 1
  end,
}"""

# A window's first call is admitted whatever it costs. With MISCOUNTS one later call in many is not counted.
FIRST_CALL_FREE = """
local allow = [[
  local number = redis.call('INCR', KEYS[2])
  if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 1 end
  if redis.call('GET', KEYS[1]) + ARGV[1] > tonumber(ARGV[3]) then return 0 end
  if not (MISCOUNTS and number == 14 and ARGV[1] == '2') then redis.call('INCRBY', KEYS[1], ARGV[1]) end
  return 1]]
return {
  workload = "limiter",
  contract = "fixed",
  allow = function(c, call)
    return c:eval(allow, { call.key, call.key .. ":n" }, { call.cost, call.window_ms, call.limit }) == 1
  end,
}"""

# It renews its key once, and then no more.
RENEWS_ONCE = """
local own = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end return redis.call(%s)"
return {
  workload = "lock",
  acquire = function(c, lock)
    if not c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then return false end
    lock.task = c:spawn(function()
      c:sleep(lock.ttl_ms // 10)
      c:eval(own:format("'PEXPIRE', KEYS[1], ARGV[2]"), { lock.key }, { lock.token, lock.ttl_ms })
    end)
    return true
  end,
  release = function(c, lock)
    lock.task:cancel()
    c:eval(own:format("'DEL', KEYS[1]"), { lock.key }, { lock.token })
  end,
}"""

BLIND_SCRIPT = """
return {
  workload = "lock",
  acquire = function(c, lock) return c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) end,
  release = function(c, lock) c:eval("return redis.call('DEL', KEYS[1])", { lock.key }, { lock.token }) end,
}"""

# It takes a lost reply for a refusal.
GUESSES = """
local deduct = [[
  if tonumber(redis.call('GET', KEYS[1])) < tonumber(ARGV[1]) then return 0 end
  redis.call('DECRBY', KEYS[1], ARGV[1])
  return 1]]
return {
  workload = "stock",
  deduct = function(c, order)
    local answered, reply = pcall(c.call, c, "EVAL", deduct, 1, order.key, order.quantity)
    return answered and reply == 1
  end,
}"""

# It gives EXPIRE milliseconds, where no command or reply shows it.
SECONDS_FOR_MILLISECONDS = """
local acquire = "return redis.call('SETNX', KEYS[1], ARGV[1]) == 1 and redis.call('EXPIRE', KEYS[1], ARGV[2])"
local release = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])"
return {
  workload = "lock",
  acquire = function(c, lock) return c:eval(acquire, { lock.key }, { lock.token, lock.ttl_ms }) == 1 end,
  release = function(c, lock) c:eval(release, { lock.key }, { lock.token }) end,
}"""

# Its counter expires halfway through the window.
EXPIRES_EARLY = """
local allow = [[
  local used = redis.call('INCR', KEYS[1])
  if used == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
  return used]]
return {
  workload = "limiter",
  contract = "fixed",
  allow = function(c, call) return c:eval(allow, { call.key }, { call.window_ms // 2 }) <= call.limit end,
}"""

# It gives PEXPIREAT a duration, which is a time in 1970.
EXPIRES_AT_ONCE = """
local renew = "return redis.call('PEXPIREAT', KEYS[1], ARGV[1])"
local release = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])"
return {
  workload = "lock",
  acquire = function(c, lock)
    if not c:call("SET", lock.key, lock.token, "NX", "PX", lock.ttl_ms) then return false end
    return c:eval(renew, { lock.key }, { lock.ttl_ms }) == 1
  end,
  release = function(c, lock) c:eval(release, { lock.key }, { lock.token }) end,
}"""

IGNORES_EXEC = """
return {
  workload = "stock",
  deduct = function(c, order)
    c:call("WATCH", order.key)
    if tonumber(c:call("GET", order.key)) < order.quantity then
      c:call("UNWATCH")
      return false
    end
    c:call("MULTI")
    c:call("DECRBY", order.key, order.quantity)
    c:call("EXEC")
    return true
  end,
}"""


def texts(witness, kind):
    return [line["text"] for line in witness["story"] if line["kind"] == kind]


class Witnesses(ProgramTest):
    def witnesses(self, check, scenario, recipe, *flags, status=1):
        if "\n" in recipe:
            recipe = self.write("mine.lua", recipe)
        self.ran = self.lockstep("run", scenario, "--recipe", recipe, *flags)
        self.assert_status(self.ran, status)
        found = self.report()["runs"][0]["checks"][check]
        witnesses = [found["witness"], *found.get("other_witnesses", [])]
        for witness in witnesses:
            self.assertLessEqual(len(witness["story"]), 40)
        return witnesses

    def test_an_oversell_shows_the_racing_reads_in_both_worlds(self):
        for flags in ("--trials", "20"), (*LIVE, "--duration", "1s", "--set", "stock.initial=100"):
            with self.subTest(flags[0]):
                [witness] = self.witnesses("no-overdraft", "stock", UNWATCHED, "--faults", "none", *flags)
                race = re.match(r"Client (\d+)'s DECRBY relied on its GET of \"(\S+)\", which client (\d+) had changed",
                                witness["fix"])
                self.assertTrue(race, self.ran.stdout)
                late, key, rival = int(race[1]), race[2], int(race[3])
                steps = " ".join(f"{line['process']}:{line['text'].split()[0]}" for line in witness["story"]
                                 if line["text"].split()[1:2] in ([key], []) and line["kind"] == "command")
                # A queued write runs at its EXEC.
                self.assertRegex(steps, rf"\b{late}:GET .*\b{rival}:EXEC .*\b{late}:EXEC")
                for client in late, rival:
                    self.assertRegex(steps, rf"\b{client}:GET .*\b{client}:DECRBY .*\b{client}:EXEC")
                self.assertRegex(witness["summary"], r"The one too many was order\d+\.")
                self.assertIn("stock/lua", witness["fix"])

    def test_a_resent_order_is_named_and_shown_with_its_fault_in_a_long_live_round(self):
        [witness] = self.witnesses("conservation", "stock", "stock/lua", *LIVE, "--faults", "connection-kill",
                                   "--duration", "3s", "--set", "stock.retry_unknown=true")
        self.assertRegex(witness["summary"], r"Sent more than once: order\d+")
        self.assertRegex("\n".join(texts(witness, "fault")), r"connection-kill, the reply to EVAL\w* stock:\d+ is lost")
        self.assertIn("stock/lua-idempotent", witness["fix"])

    def test_a_lost_task_shows_the_command_that_dropped_it_under_every_fault(self):
        witnesses = self.witnesses("no-lost-task", "queue", DROPS_CONSUMERS, "--trials", "300")
        self.assertGreater(len(witnesses), 1)
        for witness in witnesses:
            with self.subTest(witness["causes"]):
                dropped = [line["reply"] for line in witness["story"]
                           if line["text"].startswith("XGROUP DELCONSUMER")]
                self.assertTrue(set(dropped) - {"0"}, witness["story"])

    def test_a_counter_never_jumps_without_a_mark(self):
        marks = 0
        for check in "progress", "no-false-refusal":
            for witness in self.witnesses(check, "limiter", "limiter/incr-then-expire", "--trials", "60",
                                          "--faults", "connection-kill", "--set", "limiter.keys=1"):
                count = missing = 0
                for line in witness["story"]:
                    self.assertNotIn("repeats", line)
                    missing += line.get("omitted", 0)
                    marks += "omitted" in line
                    if line["kind"] == "command" and line["text"].startswith("INCRBY"):
                        cost, now = int(line["text"].split()[2]), int(line["reply"])
                        self.assertTrue(missing or now in (count + cost, cost), witness["story"])
                        count, missing = now, 0
        self.assertGreater(marks, 0)
        self.assertIn("connection-kill, PEXPIRE limiter:0 is lost", self.ran.stdout)
        self.assertRegex(self.ran.stdout, r"\.\.\.  \d+ commands left out: INCRBY by client \d")

    def test_polls_keep_their_first_and_their_last(self):
        witness = self.witnesses("prompt-grant", "joint-lock", "joint/any-order", "--trials", "40", "--faults", "none",
                                 "--set", "lock.keys=2")[0]
        story = witness["story"]
        gaps = [index for index, line in enumerate(story) if "omitted" in line]
        self.assertTrue(gaps, story)
        self.assertLess(sum(line.get("reply") == "nil" for line in story), 10)
        for index in gaps:
            self.assertRegex(story[index]["text"], r"^\d+ commands left out: SET by client.*, each answered nil$")
        self.assertEqual(story[gaps[-1] + 1]["kind"], "command")
        self.assertGreaterEqual(witness["omitted_lines"], sum(story[index]["omitted"] for index in gaps))

    def test_a_plain_bug_is_not_hidden_by_a_weakness_under_a_fault(self):
        def causes(rarely):
            witnesses = self.witnesses("rate-bound", "limiter", CLIENT_CLOCK.replace("RARELY", rarely),
                                       "--faults", "clock-skew", "--trials", "300")
            return [witness["causes"] for witness in witnesses]

        self.assertEqual(causes("true"), [[], ["clock-skew"]])
        self.assertIn("rate-bound VIOLATED with no fault", self.ran.stdout)
        self.assertIn("rate-bound VIOLATED under clock-skew", self.ran.stdout)
        self.assertEqual(causes("false"), [["clock-skew"]])
        self.assertIn("Usual fix: Take the time from the server's TIME", self.ran.stdout)

    def test_a_call_that_costs_more_than_the_limit_does_not_hide_another_bug_that_needs_no_fault(self):
        def summaries(miscounts):
            witnesses = self.witnesses("rate-bound", "limiter", FIRST_CALL_FREE.replace("MISCOUNTS", miscounts),
                                       "--faults", "none", "--trials", "300")
            return ["in one call" in witness["summary"] for witness in witnesses]

        self.assertEqual(summaries("false"), [True])
        self.assertEqual(summaries("true"), [True, False])
        self.assertEqual(self.ran.stdout.count("rate-bound VIOLATED with no fault"), 2)

    def test_each_fault_that_is_enough_gets_a_witness_that_replays(self):
        witnesses = self.witnesses("progress", "lock", "lock/set-then-expire", "--trials", "200",
                                   "--faults", "client-crash,connection-kill,script-flush")
        self.assertCountEqual([witness["causes"] for witness in witnesses], [["client-crash"], ["connection-kill"]])
        # The terminal tells the one story once.
        self.assertEqual(self.ran.stdout.count("progress VIOLATED"), 1)
        self.assertIn(f"It also breaks under {witnesses[1]['causes'][0]}.", self.ran.stdout)
        for witness in witnesses:
            replay = self.folder / "lockstep-out" / witness["replay"]
            self.assertIn(witness["causes"][0], [made["kind"] for made in json.loads(replay.read_text())["decisions"]])
            replayed = self.lockstep("replay", replay)
            self.assert_status(replayed, 1)
            self.assertIn(f"progress VIOLATED under {witness['causes'][0]}", replayed.stdout)

    def test_a_renewal_that_stops_is_not_put_down_to_the_ttl(self):
        flags = ("--faults", "overstay", "--trials", "40")
        for scenario, status in ("watchdog", 1), ("lock", 0):
            with self.subTest(scenario):
                witness = self.witnesses("mutual-exclusion", scenario, RENEWS_ONCE, *flags, status=status)[0]
                self.assertIn("Keep renewing", witness["fix"])
                self.assertNotIn("No lock with a TTL", json.dumps(witness))
        plain = self.witnesses("mutual-exclusion", "lock", "lock/set-nx", *flags, status=0)[0]
        self.assertIn("No lock with a TTL", plain["fix"])

    def test_the_usual_fix_names_a_built_in_recipe(self):
        listed = self.lockstep("list", "recipes").stdout
        for scenario, recipe, check, sound in [
            ("lock", "lock/plain-set", "lease-exclusion", "lock/set-nx"),
            ("lock", "lock/get-then-del", "lease-exclusion", "lock/set-nx"),
            ("watchdog", "lock/watchdog-blind", "lease-exclusion", "lock/watchdog"),
            ("waiting-lock", "lock/pubsub-naive", "prompt-grant", "lock/pubsub"),
            ("flash-sale", "stock/flash-sale-user-first", "per-user-limit", "stock/flash-sale"),
            ("queue", "queue/pop", "no-lost-task", "queue/reclaim"),
            ("register", "register/get-then-set", "linearizable", "register/lua-cas"),
            ("cache", "cache/aside", "no-stale-read", "cache/leased"),
            ("idempotency", "idempotency/get-then-set", "at-most-once", "idempotency/record"),
        ]:
            with self.subTest(recipe):
                witness = self.witnesses(check, scenario, recipe, "--fail-fast")[0]
                self.assertIn(f"as {sound} does", witness["fix"])
                self.assertRegex(listed, rf"(?m)^  {sound} ")

    def test_a_stale_release_is_not_put_down_to_the_fault_that_made_it_stale(self):
        for fault in "ttl-expiry", "gc-pause":
            with self.subTest(fault):
                [witness] = self.witnesses("lease-exclusion", "lock", BLIND_SCRIPT, "--faults", fault,
                                           "--trials", "300")
                self.assertIn("Delete the key only if it still holds your token", witness["fix"])

    def test_a_live_witness_has_the_grant_and_the_fault_behind_a_stale_release(self):
        [witness] = self.witnesses("lease-exclusion", "lock", BLIND_SCRIPT, "--mode", "live", "--faults", "overstay",
                                   "--set", "lock.keys=1", "--set", "min_injections=20")
        story = witness["story"]
        stale = {line["process"] for line in story if line.get("f") == "release"}
        self.assertTrue(stale & {line["process"] for line in story if line["kind"] == "fault"}, story)
        self.assertTrue(stale & {line["process"] for line in story if line.get("reply") == "OK"}, story)

    def test_an_order_that_guesses_its_outcome_is_not_taken_for_a_resent_one(self):
        [witness] = self.witnesses("conservation", "stock", GUESSES, "--faults", "connection-kill", "--trials", "40")
        self.assertIn("instead of guessing", witness["fix"])

    def test_an_error_in_the_search_for_other_causes_leaves_the_verdict(self):
        # The run's own trial has no fault, so only the further search reaches the mistake.
        recipe = GUESSES.replace("return answered and reply == 1", "return answered or missing.field")
        self.write("stock.toml", 'workload = "stock"\ntrials = 1\nvary = false\ncalls = 20\n'
                                 'faults = [{ name = "connection-kill", chance = 0.002 }]')
        for seed in range(1, 30):
            self.write("mine.lua", recipe)
            ran = self.lockstep("run", "stock.toml", "--recipe", "./mine.lua", "--seed", str(seed), "--fail-fast")
            if ran.returncode != 1:
                continue
            ran = self.lockstep("run", "stock.toml", "--recipe", "./mine.lua", "--seed", str(seed))
            self.assert_status(ran, 1)
            if "the search for other causes stopped early" in ran.stdout:
                return
        self.fail("no seed led the further search to the mistake")

    def test_a_ttl_that_a_script_set_is_shown_and_replayed(self):
        [witness] = self.witnesses("progress", "lock", SECONDS_FOR_MILLISECONDS, "--faults", "client-crash",
                                   "--trials", "20", "--set", "lock.ttl=30s")
        self.assertIn("1  (after NOSCRIPT)  (TTL now 30000s)", self.ran.stdout)
        replayed = self.lockstep("replay", self.folder / "lockstep-out" / witness["replay"])
        self.assertIn("1  (after NOSCRIPT)  (TTL now 30000s)", replayed.stdout)

    def test_a_key_that_expired_between_two_scripts_is_shown(self):
        self.witnesses("rate-bound", "limiter", EXPIRES_EARLY, "--faults", "none", "--trials", "100")
        self.assertRegex(self.ran.stdout, r"  1  \(the key expired at [\d.]+s; TTL now ")

    def test_a_script_that_removes_its_key_is_shown(self):
        self.witnesses("lease-exclusion", "lock", EXPIRES_AT_ONCE, "--faults", "none", "--trials", "20")
        self.assertRegex(self.ran.stdout, r"acquire +EVAL.*\(the key is now gone\)")
        self.assertNotRegex(self.ran.stdout, r"release .*gone")

    def test_a_success_after_an_aborted_transaction_is_shown(self):
        self.witnesses("conservation", "stock", IGNORES_EXEC, "--faults", "none", "--trials", "40")
        self.assertRegex(self.ran.stdout, r"EXEC +nil\n.*deduct succeeds, although its transaction did not run")

    def test_a_bug_of_no_known_pattern_gets_no_advice(self):
        [witness] = self.witnesses("rate-bound", "limiter", CLIENT_CLOCK.replace("RARELY", "true"), "--faults", "none",
                                   "--trials", "300")
        self.assertNotIn("fix", witness)
        self.assertNotIn("Usual fix", self.ran.stdout)
