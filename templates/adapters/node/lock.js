// A lock. Call your own code in place of these commands, and lockstep will try to break it.
// Let errors escape: the call then counts as one of unknown outcome.
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// Take out the first line to see a failure: a slow holder then deletes the next one's lock.
const unlock = `
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "lock",
    reads: ["key"],
    // The token is unique to this hold. The release may come long after the TTL.
    async acquire({ key, token, ttl_ms }) {
      if (!(await redis.set(key, token, "PX", ttl_ms, "NX"))) return false;
      return { release: () => redis.eval(unlock, 1, key, token) };
    },
    close: () => redis.disconnect(),
  };
});
