// Idempotency keys. Call your own code in place of these commands, and lockstep will try to break it.
// Let errors escape: the call then counts as one of unknown outcome.
import { connect } from "./connect.js";
import { serve } from "./lockstep.js";

// A request's record is "running:DEADLINE", then "answer:ANSWER", and is kept for a day. Nobody can tell whether an
// attempt that missed its deadline had its effect, so it is closed as failed.
// Make the last line return 'yours' to see a failure: a retry then repeats the effect.
const begin = `
  local clock = redis.call('TIME')
  local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
  local record = redis.call('GET', KEYS[1])
  if not record then
    redis.call('SET', KEYS[1], string.format('running:%d', now + ARGV[1]), 'EX', 86400)
    return 'yours'
  end
  local deadline = string.match(record, '^running:(%d+)')
  if not deadline or now < tonumber(deadline) then return record end
  redis.call('SET', KEYS[1], 'answer:failed', 'EX', 86400)
  return 'answer:failed'`;

// The first answer stands, so a late attempt answers "failed" too.
const finish = `
  local record = redis.call('GET', KEYS[1])
  if record and string.match(record, '^answer:') then return record end
  redis.call('SET', KEYS[1], 'answer:' .. ARGV[1], 'EX', 86400)
  return 'answer:' .. ARGV[1]`;

await serve(async (init) => {
  const redis = await connect(init);
  return {
    workload: "idempotency",
    reads: ["key"],
    async handle(call) {
      const key = `${call.key}:${call.request_id}`;
      let record = String(await redis.eval(begin, 1, key, call.ttl_ms));
      // The effect stands for what must not happen twice, such as a payment.
      if (record === "yours") record = String(await redis.eval(finish, 1, key, await call.effect()));
      return record.startsWith("answer:") ? { value: record.slice("answer:".length) } : { refused: "in progress" };
    },
    close: () => redis.disconnect(),
  };
});
