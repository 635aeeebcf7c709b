package gate;

import java.io.IOException;
import java.util.List;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;

/**
 * Idempotency keys. Call your own code in place of these commands, and lockstep will try to break
 * it. Let errors escape: the call then counts as one of unknown outcome.
 */
public final class IdempotencyAdapter {
  // A request's record is "running:DEADLINE", then "answer:ANSWER", and is kept for a day. Nobody
  // can tell whether an attempt that missed its deadline had its effect, so it is closed as failed.
  // Make the last line return 'yours' to see a failure: a retry then repeats the effect.
  private static final String BEGIN =
      """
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
      return 'answer:failed'
      """;

  // The first answer stands, so a late attempt answers "failed" too.
  private static final String FINISH =
      """
      local record = redis.call('GET', KEYS[1])
      if record and string.match(record, '^answer:') then return record end
      redis.call('SET', KEYS[1], 'answer:' .. ARGV[1], 'EX', 86400)
      return 'answer:' .. ARGV[1]
      """;

  public static void main(String[] arguments) throws IOException {
    Connect.serve(IdempotencyAdapter::adapter);
  }

  private static Adapter adapter(RedisClient redis) {
    return new Adapter("idempotency").reads(Field.KEY).on(Ask.HANDLE, call -> handle(redis, call));
  }

  private static Outcome handle(RedisClient redis, Call call) {
    List<String> keys = List.of(call.key + ":" + call.requestId);
    String record = (String) redis.eval(BEGIN, keys, List.of("" + call.ttlMs));
    if (record.equals("yours")) {
      // The effect stands for what must not happen twice, such as a payment.
      record = (String) redis.eval(FINISH, keys, List.of(call.effect()));
    }
    return record.startsWith("answer:")
        ? Outcome.of(true).value(record.substring("answer:".length()))
        : Outcome.refused("in progress");
  }
}
