package gate;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.params.SetParams;

/**
 * A leader election. Call your own code in place of these commands, and lockstep will try to break
 * it. Let errors escape: the call then counts as one of unknown outcome.
 */
public final class LeaderElectionAdapter {
  // Take out the first line to see a failure: a leader that was replaced then renews its
  // successor's key.
  private static final String RENEW =
      """
      if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
      return redis.call('PEXPIRE', KEYS[1], ARGV[2])
      """;

  private static final String RESIGN =
      """
      if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
      return redis.call('DEL', KEYS[1])
      """;

  private final RedisClient redis;
  private final Call call;
  private final CountDownLatch over = new CountDownLatch(1);
  private volatile long renewedAt;

  private LeaderElectionAdapter(RedisClient redis, Call call) {
    this.redis = redis;
    this.call = call;
  }

  public static void main(String[] arguments) throws IOException {
    Connect.serve(
        redis ->
            new Adapter("lock")
                .reads(Field.KEY)
                .on(Ask.ACQUIRE, call -> new LeaderElectionAdapter(redis, call).campaign()));
  }

  // One attempt to become the leader, which lockstep repeats. If yours campaigns for call.waitMs,
  // declare Trait.WAITS.
  private Outcome campaign() {
    if (redis.set(call.key, call.token, new SetParams().nx().px(call.ttlMs)) == null) {
      return Outcome.of(false);
    }
    if (leftMs() <= 0) {
      return Outcome.refused("elected too late");
    }
    new Thread(this::renew).start();
    new Thread(this::watch).start();
    return Outcome.granted(release -> resign());
  }

  private void renew() {
    while (leadsAfter(call.ttlMs / 4)) {
      long asked = call.elapsed();
      try {
        if ((long) redis.eval(RENEW, List.of(call.key), List.of(call.token, "" + call.ttlMs))
            == 1) {
          renewedAt = asked;
          call.extended(asked + call.ttlMs);
        } else {
          stepDown();
        }
      } catch (JedisException error) {
        System.err.println("The renewal failed, and will be tried again: " + error);
      }
    }
  }

  // A renewal may hang, so another thread ends the term before the lease ends.
  private void watch() {
    while (leadsAfter(leftMs())) {
      if (leftMs() <= 0) {
        stepDown();
      }
    }
  }

  private void stepDown() {
    if (over.getCount() > 0) {
      over.countDown();
      call.lost();
    }
  }

  // It is called after lost() too.
  private void resign() {
    over.countDown();
    redis.eval(RESIGN, List.of(call.key), List.of(call.token));
  }

  private long leftMs() {
    return renewedAt + call.ttlMs * 4 / 5 - call.elapsed();
  }

  private boolean leadsAfter(long ms) {
    try {
      return !over.await(ms, TimeUnit.MILLISECONDS);
    } catch (InterruptedException interrupted) {
      return false;
    }
  }
}
