package gate;

import java.io.IOException;
import java.util.List;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;

/**
 * A work queue. Call your own code in place of these commands, and lockstep will try to break it.
 * Let errors escape: the call then counts as one of unknown outcome.
 */
public final class QueueAdapter {
  // One sorted set holds every unfinished task, scored by the time after which it may be claimed.
  // Make the ZADD a ZREM of the task to see a failure: a worker that crashes then takes its task
  // with it.
  private static final String CLAIM =
      """
      local clock = redis.call('TIME')
      local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
      local task = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now - 1, 'LIMIT', 0, 1)[1]
      if task then redis.call('ZADD', KEYS[1], now + ARGV[1], task) end
      return task
      """;

  public static void main(String[] arguments) throws IOException {
    Connect.serve(QueueAdapter::adapter);
  }

  private static Adapter adapter(RedisClient redis) {
    return new Adapter("queue")
        .reads(Field.KEY)
        .on(Ask.PUT, call -> Outcome.of(redis.zadd(call.key, 0, call.task) == 1))
        .on(Ask.CLAIM, call -> claim(redis, call))
        // This may come long after the claim ran out.
        .on(Ask.FINISH, call -> Outcome.of(redis.zrem(call.key, call.task) == 1));
  }

  private static Outcome claim(RedisClient redis, Call call) {
    String task = (String) redis.eval(CLAIM, List.of(call.key), List.of("" + call.ttlMs));
    return task == null ? Outcome.of(false) : Outcome.of(true).task(task);
  }
}
