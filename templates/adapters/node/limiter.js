// A rate limiter. Call your own code in place of these commands, and lockstep will try to break it.
// Let errors escape: the call then counts as one of unknown outcome.
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// Take out the PEXPIRE to see a failure: the limiter then never opens again.
const count = `
  local used = redis.call('INCRBY', KEYS[1], ARGV[1])
  if redis.call('PTTL', KEYS[1]) < 0 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
  return used`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "limiter",
    // What it promises: "fixed", "aligned", "sliding", "bucket" or "weighted".
    contract: "fixed",
    reads: ["key", "cost", "limit"],
    allow: async ({ key, cost, limit, window_ms }) => Number(await redis.eval(count, 1, key, cost, window_ms)) <= limit,
    close: () => redis.disconnect(),
  };
});
