package gate;

import java.io.IOException;
import java.util.List;
import java.util.UUID;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;

/**
 * A cache in front of a database. Call your own code in place of these commands, and lockstep will
 * try to break it. Let errors escape: the call then counts as one of unknown outcome.
 */
public final class CacheAdapter {
  // A reader that misses leaves a lease in place of the value. A write deletes either.
  private static final String LOOK =
      """
      local entry = redis.call('GET', KEYS[1])
      if entry then return entry end
      redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
      return ARGV[1]
      """;

  // Take out the first line to see a failure: a slow reader then caches an old row after a write.
  private static final String FILL =
      """
      if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
      redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
      return 1
      """;

  public static void main(String[] arguments) throws IOException {
    Connect.serve(CacheAdapter::adapter);
  }

  private static Adapter adapter(RedisClient redis) {
    return new Adapter("cache")
        .reads(Field.KEY)
        .on(Ask.READ, call -> Outcome.of(true).value(read(redis, call)))
        .on(Do.WRITE, call -> write(redis, call));
  }

  // call.db stands for your database, and faults hit before and after each request to it.
  private static String read(RedisClient redis, Call call) {
    String lease = "lease:" + UUID.randomUUID();
    String entry = (String) redis.eval(LOOK, List.of(call.key), List.of(lease, "" + call.ttlMs));
    if (!entry.startsWith("lease:")) {
      return entry;
    }
    String value = call.db.get(call.key);
    if (value != null && entry.equals(lease)) {
      redis.eval(FILL, List.of(call.key), List.of(lease, value, "" + call.ttlMs));
    }
    return value;
  }

  private static void write(RedisClient redis, Call call) {
    call.db.set(call.key, call.value);
    redis.del(call.key);
  }
}
