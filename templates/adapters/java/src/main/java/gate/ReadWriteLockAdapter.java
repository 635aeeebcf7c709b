package gate;

import java.io.IOException;
import java.util.List;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;

/**
 * A read-write lock. Call your own code in place of these commands, and lockstep will try to break
 * it. Let errors escape: the call then counts as one of unknown outcome.
 */
public final class ReadWriteLockAdapter {
  // KEYS: the writer, the readers by the end of their leases, and the mark of a writer that waits.
  // Take KEYS[2] out of the second EXISTS to see a failure: a writer then gets in beside readers.
  private static final String TAKE =
      """
      local token, ttl, mode, mark_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
      local time = redis.call('TIME')
      local now = time[1] * 1000 + math.floor(time[2] / 1000)
      redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - 1)
      if mode == 'read' then
        if redis.call('EXISTS', KEYS[1], KEYS[3]) > 0 then return 0 end
        redis.call('ZADD', KEYS[2], now + ttl, token)
        return redis.call('PEXPIRE', KEYS[2], ttl)
      end
      if redis.call('EXISTS', KEYS[1], KEYS[2]) > 0 then
        if mark_ms ~= '0' then redis.call('SET', KEYS[3], token, 'PX', mark_ms) end
        return 0
      end
      redis.call('SET', KEYS[1], token, 'PX', ttl)
      return 1
      """;

  private static final String UNLOCK =
      """
      if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
      return redis.call('ZREM', KEYS[2], ARGV[1])
      """;

  public static void main(String[] arguments) throws IOException {
    Connect.serve(ReadWriteLockAdapter::adapter);
  }

  private static Adapter adapter(RedisClient redis) {
    return new Adapter("lock", Trait.WAITS)
        .declare("shared", true)
        .reads(Field.KEY)
        .on(Ask.ACQUIRE, call -> acquire(redis, call));
  }

  // The mode is "read" or "write". The token is unique to this hold. The release may come long
  // after the TTL.
  private static Outcome acquire(RedisClient redis, Call call) throws InterruptedException {
    List<String> keys = List.of(call.key, call.key + ":readers", call.key + ":waiting");
    String mode = call.field("mode", String.class);
    long pauseMs = Math.max(1, call.ttlMs / 25);
    while (true) {
      long waited = call.elapsed();
      boolean lastTry = waited >= call.waitMs;
      // The mark keeps new readers out for a few polls, so it soon lapses if the writer dies.
      long markMs = lastTry ? 0 : 4 * pauseMs;
      List<String> arguments = List.of(call.token, "" + call.ttlMs, mode, "" + markMs);
      if ((long) redis.eval(TAKE, keys, arguments) == 1) {
        // The lease counts from before the attempt that won.
        return Outcome.granted(release -> redis.eval(UNLOCK, keys, List.of(call.token)))
            .leaseMs(waited + call.ttlMs);
      }
      if (lastTry) {
        return Outcome.of(false);
      }
      Thread.sleep(pauseMs);
    }
  }
}
