// A value with compare-and-set. Call your own code in place of these commands, and lockstep will try to break it.
// Let errors escape: the call then counts as one of unknown outcome.
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// Take out the first line to see a failure: a writer then replaces a value that it never saw.
const replace = `
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
  redis.call('SET', KEYS[1], ARGV[2])
  return 1`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "register",
    reads: ["key"],
    read: async ({ key }) => ({ value: await redis.get(key) }),
    write: ({ key, value }) => redis.set(key, value),
    cas: async ({ key, expected, value }) => (await redis.eval(replace, 1, key, expected ?? "", value)) === 1,
    close: () => redis.disconnect(),
  };
});
