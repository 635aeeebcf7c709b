// A cache in front of a database. Call your own code in place of these commands, and lockstep will try to break it.
// Let errors escape: the call then counts as one of unknown outcome.
import { randomUUID } from "node:crypto";
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// A reader that misses leaves a lease in place of the value. A write deletes either.
const look = `
  local entry = redis.call('GET', KEYS[1])
  if entry then return entry end
  redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
  return ARGV[1]`;

// Take out the first line to see a failure: a slow reader then caches an old row after a write.
const fill = `
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
  return 1`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "cache",
    reads: ["key"],
    // `db` stands for your database, and faults hit before and after each request to it.
    async read({ key, ttl_ms, db }) {
      const lease = `lease:${randomUUID()}`;
      const entry = String(await redis.eval(look, 1, key, lease, ttl_ms));
      if (!entry.startsWith("lease:")) return { value: entry };
      const value = await db.get(key);
      if (value !== null && entry === lease) await redis.eval(fill, 1, key, lease, value, ttl_ms);
      return { value };
    },
    async write({ key, value, db }) {
      await db.set(key, value);
      await redis.del(key);
    },
    close: () => redis.disconnect(),
  };
});
