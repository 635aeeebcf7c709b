package gate;

import java.io.IOException;
import java.util.List;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.params.SetParams;

/**
 * A lock. Call your own code in place of these commands, and lockstep will try to break it. Let
 * errors escape: the call then counts as one of unknown outcome.
 */
public final class LockAdapter {
  // Take out the first line to see a failure: a slow holder then deletes the next one's lock.
  private static final String UNLOCK =
      """
      if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
      return redis.call('DEL', KEYS[1])
      """;

  public static void main(String[] arguments) throws IOException {
    Connect.serve(LockAdapter::adapter);
  }

  private static Adapter adapter(RedisClient redis) {
    return new Adapter("lock").reads(Field.KEY).on(Ask.ACQUIRE, call -> acquire(redis, call));
  }

  // The token is unique to this hold. The release may come long after the TTL.
  private static Outcome acquire(RedisClient redis, Call call) {
    if (redis.set(call.key, call.token, new SetParams().nx().px(call.ttlMs)) == null) {
      return Outcome.of(false);
    }
    return Outcome.granted(release -> redis.eval(UNLOCK, List.of(call.key), List.of(call.token)));
  }
}
