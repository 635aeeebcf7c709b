// A deduction from stock or a balance. Call your own code in place of these commands, and lockstep will try to break
// it.
// Let errors escape: the call then counts as one of unknown outcome.
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// Ask only whether `left < 1` to see a failure: a large order then oversells the last units.
const deduct = `
  local left, wanted = tonumber(redis.call('GET', KEYS[1]) or 0), tonumber(ARGV[1])
  if left < wanted then return 0 end
  redis.call('DECRBY', KEYS[1], wanted)
  return 1`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "stock",
    reads: ["key", "quantity"],
    // lockstep fills the stock with SET and reads it with GET. If yours is kept otherwise, add `fill` and `read`.
    deduct: async ({ key, quantity }) => (await redis.eval(deduct, 1, key, quantity)) === 1,
    close: () => redis.disconnect(),
  };
});
