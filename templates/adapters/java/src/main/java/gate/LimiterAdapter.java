package gate;

import java.io.IOException;
import java.util.List;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;

/**
 * A rate limiter. Call your own code in place of these commands, and lockstep will try to break it.
 * Let errors escape: the call then counts as one of unknown outcome.
 */
public final class LimiterAdapter {
  // Take out the PEXPIRE to see a failure: the limiter then never opens again.
  private static final String COUNT =
      """
      local used = redis.call('INCRBY', KEYS[1], ARGV[1])
      if redis.call('PTTL', KEYS[1]) < 0 then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
      return used
      """;

  public static void main(String[] arguments) throws IOException {
    Connect.serve(LimiterAdapter::adapter);
  }

  private static Adapter adapter(RedisClient redis) {
    return new Adapter("limiter")
        // What it promises: "fixed", "aligned", "sliding", "bucket" or "weighted".
        .contract("fixed")
        .reads(Field.KEY, Field.COST, Field.LIMIT)
        .on(Ask.ALLOW, call -> allow(redis, call));
  }

  private static Outcome allow(RedisClient redis, Call call) {
    long used =
        (long) redis.eval(COUNT, List.of(call.key), List.of("" + call.cost, "" + call.windowMs));
    return Outcome.of(used <= call.limit);
  }
}
