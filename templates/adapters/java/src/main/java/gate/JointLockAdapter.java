package gate;

import java.io.IOException;
import java.util.List;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;

/**
 * A lock on several keys at once. Call your own code in place of these commands, and lockstep will
 * try to break it. Let errors escape: the call then counts as one of unknown outcome.
 */
public final class JointLockAdapter {
  // Check only KEYS[1] to see a failure: two clients then hold the other key.
  private static final String LOCK_ALL =
      """
      if redis.call('EXISTS', unpack(KEYS)) > 0 then return 0 end
      for i = 1, #KEYS do redis.call('SET', KEYS[i], ARGV[1], 'PX', ARGV[2]) end
      return 1
      """;

  private static final String UNLOCK_OWN =
      """
      for i = 1, #KEYS do
        if redis.call('GET', KEYS[i]) == ARGV[1] then redis.call('DEL', KEYS[i]) end
      end
      return 0
      """;

  public static void main(String[] arguments) throws IOException {
    Connect.serve(JointLockAdapter::adapter);
  }

  private static Adapter adapter(RedisClient redis) {
    return new Adapter("lock", Trait.JOINT)
        .reads(Field.KEY)
        .on(Ask.ACQUIRE, call -> acquire(redis, call));
  }

  // Takes all of the keys, or none. The token is unique to this hold. The release may come long
  // after the TTL.
  private static Outcome acquire(RedisClient redis, Call call) {
    long taken = (long) redis.eval(LOCK_ALL, call.keys, List.of(call.token, "" + call.ttlMs));
    if (taken != 1) {
      return Outcome.of(false);
    }
    return Outcome.granted(release -> redis.eval(UNLOCK_OWN, call.keys, List.of(call.token)));
  }
}
