// A lock on several keys at once. Call your own code in place of these commands, and lockstep will try to break it.
// Let errors escape: the call then counts as one of unknown outcome.
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// Check only KEYS[1] to see a failure: two clients then hold the other key.
const lockAll = `
  if redis.call('EXISTS', unpack(KEYS)) > 0 then return 0 end
  for i = 1, #KEYS do redis.call('SET', KEYS[i], ARGV[1], 'PX', ARGV[2]) end
  return 1`;

const unlockOwn = `
  for i = 1, #KEYS do
    if redis.call('GET', KEYS[i]) == ARGV[1] then redis.call('DEL', KEYS[i]) end
  end
  return 0`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "lock",
    joint: true,
    reads: ["key"],
    // Takes all of the keys, or none. The token is unique to this hold. The release may come long after the TTL.
    async acquire({ keys, token, ttl_ms }) {
      if ((await redis.eval(lockAll, keys.length, ...keys, token, ttl_ms)) !== 1) return false;
      return { release: () => redis.eval(unlockOwn, keys.length, ...keys, token) };
    },
    close: () => redis.disconnect(),
  };
});
