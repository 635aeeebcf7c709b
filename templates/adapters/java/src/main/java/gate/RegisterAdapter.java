package gate;

import java.io.IOException;
import java.util.List;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;

/**
 * A value with compare-and-set. Call your own code in place of these commands, and lockstep will
 * try to break it. Let errors escape: the call then counts as one of unknown outcome.
 */
public final class RegisterAdapter {
  // Take out the first line to see a failure: a writer then replaces a value that it never saw.
  private static final String REPLACE =
      """
      if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
      redis.call('SET', KEYS[1], ARGV[2])
      return 1
      """;

  public static void main(String[] arguments) throws IOException {
    Connect.serve(RegisterAdapter::adapter);
  }

  private static Adapter adapter(RedisClient redis) {
    return new Adapter("register")
        .reads(Field.KEY)
        .on(Ask.READ, call -> Outcome.of(true).value(redis.get(call.key)))
        .on(Do.WRITE, call -> redis.set(call.key, call.value))
        .on(Ask.CAS, call -> cas(redis, call));
  }

  private static Outcome cas(RedisClient redis, Call call) {
    String expected = call.expected == null ? "" : call.expected;
    long done = (long) redis.eval(REPLACE, List.of(call.key), List.of(expected, call.value));
    return Outcome.of(done == 1);
  }
}
