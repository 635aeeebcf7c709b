// A leader election. Call your own code in place of these commands, and lockstep will try to break it.
// Let errors escape: the call then counts as one of unknown outcome.
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// Take out the first line to see a failure: a leader that was replaced then renews its successor's key.
const renew = `
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('PEXPIRE', KEYS[1], ARGV[2])`;

const resign = `
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  return redis.call('DEL', KEYS[1])`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "lock",
    reads: ["key"],
    // One attempt to become the leader, which lockstep repeats. If yours campaigns for wait_ms, declare `waits`.
    async acquire({ key, token, ttl_ms, elapsed, extended, lost }) {
      const safeMs = ttl_ms * 0.8;
      if (!(await redis.set(key, token, "PX", ttl_ms, "NX"))) return false;
      if (elapsed() >= safeMs) return { refused: "elected too late" };

      let leading = true;
      const stop = () => {
        leading = false;
        clearInterval(renewals);
        clearTimeout(deadline);
      };
      const stepDown = () => {
        stop();
        lost();
      };
      // A renewal may hang, so a timer ends the term before the lease ends.
      let deadline = setTimeout(stepDown, safeMs - elapsed());
      const renewals = setInterval(async () => {
        const asked = elapsed();
        const renewed = await redis.eval(renew, 1, key, token, ttl_ms).catch(() => undefined);
        if (!leading || renewed === undefined) return;
        if (renewed === 0) return stepDown();
        clearTimeout(deadline);
        deadline = setTimeout(stepDown, asked + safeMs - elapsed());
        extended(asked + ttl_ms);
      }, ttl_ms / 4);
      return {
        // Resigns. It is called after lost() too.
        release() {
          stop();
          return redis.eval(resign, 1, key, token);
        },
      };
    },
    close: () => redis.disconnect(),
  };
});
