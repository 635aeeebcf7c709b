"""By default, a limiter that follows `cost` meets calls that cost more than it could ever admit."""
from support import SOURCE, ProgramTest

LOG = (SOURCE / "lua/limiter/sliding-log.lua").read_text()
REFUSE = "  if redis.call('ZCARD', KEYS[1]) + cost > limit then return 0 end\n"
ADMIT = "  return redis.call('PEXPIRE', KEYS[1], window)"
LIVE = "--mode", "live", "--faults", "client", "--duration", "1s", "--set", "min_injections=0"


class OversizedCalls(ProgramTest):
    def run_limiter(self, recipe, *flags):
        return self.lockstep("run", "limiter", "--recipe", recipe, *flags)

    def test_admitting_one_fails_with_a_witness_of_one_call(self):
        self.assert_status(self.run_limiter("limiter/first-call-free", "--fail-fast"), 1)
        witness = self.report()["runs"][0]["checks"]["rate-bound"]["witness"]
        self.assertRegex(witness["summary"], r"admitted a cost of \d+ in one call.*limiter.oversized = true")
        self.assert_status(self.lockstep("replay", f"lockstep-out/{witness['replay']}"), 1)

    def test_a_bucket_must_admit_a_cost_between_its_limit_and_its_burst(self):
        bucket = (SOURCE / "lua/limiter/bucket.lua").read_text()
        opening = "allow = function(c, request)"
        self.assertIn(opening, bucket)
        self.write("mine.lua", bucket.replace(opening, opening + " if request.cost > request.limit then return end"))
        ran = self.run_limiter("./mine.lua", "--fail-fast")
        self.assert_status(ran, 1)
        self.assertIn("no-false-refusal VIOLATED", ran.stdout)

    def test_live_sends_one_to_a_fresh_key(self):
        ran = self.run_limiter("limiter/first-call-free", *LIVE)
        self.assert_status(ran, 1)
        self.assertIn("in one call", ran.stdout)

    def test_a_scenario_can_rule_them_out(self):
        for setting in "oversized=false", "max_cost=3":
            ran = self.run_limiter("limiter/first-call-free", "--trials", "100", "--set", f"limiter.{setting}")
            self.assert_status(ran, 0)
        self.assertIn("costs above the limit", ran.stdout)

    def test_charging_for_one_or_raising_an_error_is_sound(self):
        charges = ADMIT.replace("return ", "") + "\n  return redis.call('ZCARD', KEYS[1]) <= limit and 1 or 0"
        for recipe in (LOG.replace(REFUSE, "").replace(ADMIT, charges),
                       LOG.replace(REFUSE, "  assert(cost <= limit, 'too many permits')\n" + REFUSE)):
            self.assertNotEqual(recipe, LOG)
            self.write("mine.lua", recipe)
            ran = self.run_limiter("./mine.lua", "--trials", "150", "--set", "limiter.oversized=true")
            self.assert_status(ran, 0)
