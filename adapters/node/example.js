import { Redis } from "ioredis";
import { Mutex } from "redis-semaphore";
import { serve } from "./lockstep.js";

await serve(async ({ nodes }) => {
  const redis = new Redis(nodes[0]);
  await redis.ping();
  return {
    workload: "lock",
    reads: ["key"],
    close: () => redis.disconnect(),
    async acquire({ key, ttl_ms }) {
      const mutex = new Mutex(redis, key, { lockTimeout: ttl_ms, acquireAttemptsLimit: 1, refreshInterval: 0 });
      return (await mutex.tryAcquire()) && { release: () => mutex.release() };
    },
  };
});
