// redis-semaphore's Semaphore, or its Mutex with `options.mutex`. Both renew themselves at 80% of the TTL.
import { Mutex, Semaphore } from "redis-semaphore";
import { connect, disconnect, kindOf } from "./connect.js";
import { serve } from "./lockstep.js";

await serve(async (init) => {
  const [redis] = await connect(init);
  /** @type {Set<Mutex | Semaphore>} */
  const held = new Set();
  return {
    workload: "lock",
    reads: init.options.mutex ? ["key"] : ["key", "permits"],
    kindOf,
    close() {
      for (const lock of held) lock.stopRefresh();
      return disconnect(redis);
    },
    async acquire(call) {
      const settings = { lockTimeout: call.ttl_ms, acquireAttemptsLimit: 1, onLockLost: call.lost };
      const lock = init.options.mutex
        ? new Mutex(redis, call.key, settings)
        : new Semaphore(redis, call.key, call.permits, settings);

      // The library announces no renewal, so its own method is watched.
      const refresh = lock["_refresh"].bind(lock);
      lock["_refresh"] = async () => {
        const before = call.elapsed();
        const renewed = await refresh();
        if (renewed) call.extended(before + call.ttl_ms);
        return renewed;
      };

      if (!(await lock.tryAcquire())) return false;
      held.add(lock);
      return {
        release() {
          held.delete(lock);
          return lock.release();
        },
      };
    },
  };
});
