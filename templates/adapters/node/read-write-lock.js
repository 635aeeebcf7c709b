// A read-write lock. Call your own code in place of these commands, and lockstep will try to break it.
// Let errors escape: the call then counts as one of unknown outcome.
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// KEYS: the writer, the readers by the end of their leases, and the mark of a writer that waits.
// Take KEYS[2] out of the second EXISTS to see a failure: a writer then gets in beside readers.
const take = `
  local token, ttl, mode, mark_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
  local time = redis.call('TIME')
  local now = time[1] * 1000 + math.floor(time[2] / 1000)
  redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - 1)
  if mode == 'read' then
    if redis.call('EXISTS', KEYS[1], KEYS[3]) > 0 then return 0 end
    redis.call('ZADD', KEYS[2], now + ttl, token)
    return redis.call('PEXPIRE', KEYS[2], ttl)
  end
  if redis.call('EXISTS', KEYS[1], KEYS[2]) > 0 then
    if mark_ms ~= '0' then redis.call('SET', KEYS[3], token, 'PX', mark_ms) end
    return 0
  end
  redis.call('SET', KEYS[1], token, 'PX', ttl)
  return 1`;

const unlock = `
  if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
  return redis.call('ZREM', KEYS[2], ARGV[1])`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "lock",
    shared: true,
    waits: true,
    reads: ["key"],
    // The mode is "read" or "write". The token is unique to this hold. The release may come long after the TTL.
    async acquire({ key, mode, token, ttl_ms, wait_ms, elapsed }) {
      const keys = [key, `${key}:readers`, `${key}:waiting`];
      const pause = Math.max(1, Math.floor(ttl_ms / 25));
      for (;;) {
        const waited = elapsed();
        const lastTry = waited >= wait_ms;
        // The mark keeps new readers out for a few polls, so it soon lapses if the writer dies.
        const markMs = lastTry ? 0 : 4 * pause;
        if ((await redis.eval(take, keys.length, ...keys, token, ttl_ms, mode, markMs)) === 1) {
          // The lease counts from before the attempt that won.
          return { lease_ms: waited + ttl_ms, release: () => redis.eval(unlock, keys.length, ...keys, token) };
        }
        if (lastTry) return false;
        await sleep(pause);
      }
    },
    close: () => redis.disconnect(),
  };
});
