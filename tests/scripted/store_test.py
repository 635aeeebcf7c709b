"""`c.db` and `c:effect`, and the starters `cache` and `idempotency` with their defaults on the slips of such code."""
from support import SOURCE, ProgramTest

LEASED, ASIDE, RECORD = ((SOURCE / f"lua/{name}.lua").read_text()
                         for name in ("cache/leased", "cache/aside", "idempotency/record"))
SET_THEN_DEL = 'c.db:set(item.key, item.value)\n    c:call("DEL", item.key)'
SWEEPER = """local now = "local now = redis.call('TIME')[1] "
local accept = now .. [[if not redis.call('SET', KEYS[1], 1, 'NX') then return 0 end
  return redis.call('ZADD', KEYS[2], now, ARGV[1])]]
local abandoned = now .. "return redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now - 30)"
return { workload = "idempotency",
  setup = function(c)
    c:spawn(function()
      while true do
        c:sleep(10000)
        for _, id in ipairs(c:eval(abandoned, { "open" }, {})) do c:effect({ id = id }) c:call("ZREM", "open", id) end
      end
    end)
  end,
  handle = function(c, request)
    if c:eval(accept, { request.key .. request.id, "open" }, { request.id }) == 1 then
      c:effect(request)
      c:call("ZREM", "open", request.id)
    end
    return { value = "accepted" }
  end }"""


class Store(ProgramTest):
    def run_with(self, starter, recipe, old, new, *flags):
        self.assertIn(old, recipe)
        self.write("mine.lua", recipe.replace(old, new))
        return self.lockstep("run", starter, "--recipe", "./mine.lua", "--fail-fast", *flags)

    def assert_slips_fail(self, starter, recipe, slips):
        for check, old, new in slips:
            with self.subTest(new):
                ran = self.run_with(starter, recipe, old, new)
                self.assert_status(ran, 1)
                self.assertIn(f"{check} VIOLATED", ran.stdout)

    def test_each_slip_of_a_cache_fails(self):
        self.assert_slips_fail("cache", LEASED, [("no-stale-read", old, new) for old, new in [
            (SET_THEN_DEL, 'c:call("DEL", item.key) c.db:set(item.key, item.value)'),
            ('c:call("DEL", item.key)', 'c:call("SET", item.key, item.value, "PX", item.ttl_ms)'),
            ('c:call("DEL", item.key)', 'pcall(c.call, c, "DEL", item.key)'),
            ("ARGV[2], 'PX', ARGV[3]", "ARGV[2]"),
            ("'PX', ARGV[3]", "'EX', ARGV[3]"),
            ('("lease:%d:%d"):format(c.id, leases)', '"lease:"'),
        ]])

    def test_stale_for_allows_what_it_says_and_no_more(self):
        for stale_for, status in ("25s", 1), ("31s", 0):
            ran = self.run_with("cache", ASIDE, 'c:call("DEL", item.key)', "", "--faults", "none", "--trials", "200",
                                "--set", f"cache.stale_for={stale_for}")
            self.assert_status(ran, status)

    def test_a_row_may_have_a_key_and_an_encoding_of_its_own(self):
        for encode in '("row " .. item.value)', 'item.value:gsub(".", "%0.")':
            recipe = LEASED.replace("c.db:set(item.key, item.value)", f'c.db:set("row" .. item.key, ({encode}))')
            recipe = recipe.replace("c.db:get(item.key)", 'c.db:get("row" .. item.key):gsub("%D", "")')
            self.assert_status(self.run_with("cache", recipe, "ARGV[2], 'PX', ARGV[3]", "ARGV[2]"), 1)
            self.assert_status(self.run_with("cache", recipe, "", "", "--trials", "100"), 0)

    def test_a_log_beside_the_row_is_not_taken_for_it(self):
        store, log = "c.db:set(item.key, item.value) ", 'c.db:set("log" .. item.key, "set to " .. item.value) '
        for both in store + log, log + store:
            recipe = LEASED.replace(store.strip(), both).replace("(item.key, item", '("row" .. item.key, item')
            ran = self.run_with("cache", recipe, "get(item.key)", 'get("row" .. item.key)', "--trials", "200")
            self.assert_status(ran, 0)

    def test_a_write_that_gives_up_is_not_acknowledged(self):
        gives_up = 'if not pcall(c.call, c, "PING") then return false, "no cache" end c.db:set'
        self.assert_status(self.run_with("cache", LEASED, "c.db:set", gives_up, "--trials", "100"), 0)

    def test_a_cache_of_misses_is_tested_on_request(self):
        old = "if value and entry == lease then"
        new = 'if not value then c:call("SET", item.key, "none", "PX", item.ttl_ms) elseif entry == lease then'
        recipe = LEASED.replace("{ value = entry }", '{ value = entry ~= "none" and entry }')
        self.assert_status(self.run_with("cache", recipe, old, new, "--set", "cache.read_missing=true"), 1)

    def test_each_slip_of_an_idempotency_key_fails(self):
        self.assert_slips_fail("idempotency", RECORD, [
            ("at-most-once", "return 'answer:failed'", "return 'yours'"),
            ("at-most-once", "86400000", "40000"),
            ("at-most-once", "request.key ..", "c.id .."),
            ("same-answer", "if record and string.match(record, '^answer:') then return record end", ""),
            ("no-lost-request", '.. ":" .. request.id', ""),
            ("no-lost-request", "c:effect(request)", '"done"'),
            ("progress", "now < tonumber(deadline)", "true"),
        ])

    def test_a_request_that_died_before_its_effect_may_not_be_answered_like_a_success(self):
        marks = """return { workload = "idempotency", handle = function(c, request)
          if c:call("SET", request.key .. request.id, 1, "NX") then c:effect(request) end
          return { value = "done" }
        end }"""
        for answer in ('"done"', '{ id = request.id, status = 200 }',
                       '{ status = "paid", payment = "pay_" .. request.id:match("%d+") * 7 }',
                       '("%08x-%04x"):format(request.id:match("%d+") * 2654435761 % 2^32, #request.key * 977)'):
            ran = self.run_with("idempotency", marks, '"done"', answer)
            self.assert_status(ran, 1)
            self.assertIn("as a success is, but never had its effect", ran.stdout)
        for success, failure in (("done", "failed"), ("200", "500"), ("%d", "500"), ("receipt%d", "error500"),
                                 ("%04d", "0000"), ("r%d", "r0")):
            with self.subTest(success):
                recipe = RECORD.replace("answer:failed", "answer:" + failure)
                answer = f'("answer:{success}"):format(c:effect(request):match("%d+"))'
                ran = self.run_with("idempotency", recipe, '"answer:" .. c:effect(request)', answer, "--trials", "400")
                self.assert_status(ran, 0)

    def test_a_sweeper_gets_time_to_finish_an_abandoned_request(self):
        for effect, status in ("c:effect({ id = id })", 0), ("", 1):
            ran = self.run_with("idempotency", SWEEPER, "c:effect({ id = id })", effect, "--trials", "300",
                                "--faults", "client-crash", "--set", 'require=["no-lost-request"]')
            self.assert_status(ran, status)

    def test_a_fault_hits_before_and_after_each_request(self):
        self.write("mine.lua", """return {
          workload = "register",
          read = function(c, cell) c:call("PING") return { value = c.db:get(cell.key) } end,
          write = function(c, cell)
            local ok, problem = pcall(c.db.set, c.db, cell.key, cell.value)
            if not ok then print(problem.kind, c.db:get(cell.key) == cell.value) error(problem) end
          end,
        }""")
        for site, stored in ("request", "false"), ("reply", "true"):
            self.write("mine.toml", f"""workload = "register"
                recipes = ["./mine.lua"]
                clients = 1
                trials = 5
                faults = [{{ name = "connection-kill", command = "db.set", at = "{site}", nth = 1 }}]""")
            self.assertEqual(set(self.lockstep("run", "mine.toml").stderr.splitlines()) & {
                "connection true", "connection false"}, {f"connection {stored}"})

    def test_a_wrong_use_names_its_line(self):
        for new, words in [("c.db.get(item.key)", "with a colon"), ("c.db:get()", "not nil"),
                           ("c.db:set(item.key, {})", "not table"), ("c:effect()", "needs the request")]:
            with self.subTest(new):
                ran = self.run_with("cache", ASIDE, "c.db:get(item.key)", new)
                self.assert_status(ran, 2)
                self.assertRegex(ran.stderr, f"mine.lua:11: .*{words}")
