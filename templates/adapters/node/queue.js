// A work queue. Call your own code in place of these commands, and lockstep will try to break it.
// Let errors escape: the call then counts as one of unknown outcome.
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// One sorted set holds every unfinished task, scored by the time after which it may be claimed.
// Make the ZADD a ZREM of the task to see a failure: a worker that crashes then takes its task with it.
const claim = `
  local clock = redis.call('TIME')
  local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
  local task = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now - 1, 'LIMIT', 0, 1)[1]
  if task then redis.call('ZADD', KEYS[1], now + ARGV[1], task) end
  return task`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "queue",
    reads: ["key"],
    put: async ({ key, task }) => (await redis.zadd(key, 0, task)) === 1,
    async claim({ key, ttl_ms }) {
      const task = await redis.eval(claim, 1, key, ttl_ms);
      return typeof task === "string" && { task };
    },
    // This may come long after the claim ran out.
    finish: async ({ key, task }) => (await redis.zrem(key, task)) === 1,
    close: () => redis.disconnect(),
  };
});
