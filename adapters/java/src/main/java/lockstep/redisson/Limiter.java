package lockstep.redisson;

import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import lockstep.Lockstep;
import lockstep.Lockstep.Adapter;
import lockstep.Lockstep.Ask;
import lockstep.Lockstep.Call;
import lockstep.Lockstep.Field;
import lockstep.Lockstep.Outcome;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;

/** Redisson's rate limiter: a sliding log, stamped with its callers' clocks. */
public final class Limiter {
  private final Map<String, RRateLimiter> limiters = new ConcurrentHashMap<>();
  private final RedissonClient client;

  private Limiter(RedissonClient client) {
    this.client = client;
  }

  public static void main(String[] arguments) throws IOException {
    Lockstep.serve(
        init -> {
          Limiter limiter = new Limiter(Connect.clients(init).get(0));
          return new Adapter("limiter")
              .contract("sliding")
              .reads(Field.KEY, Field.COST, Field.LIMIT)
              .kindOf(Connect::kindOf)
              .on(Ask.ALLOW, limiter::allow)
              .onClose(limiter.client::shutdown);
        });
  }

  private Outcome allow(Call call) {
    return Outcome.of(limiters.computeIfAbsent(call.key, key -> open(call)).tryAcquire(call.cost));
  }

  private RRateLimiter open(Call call) {
    RRateLimiter limiter = client.getRateLimiter(call.key);
    limiter.trySetRate(RateType.OVERALL, call.limit, Duration.ofMillis(call.windowMs));
    return limiter;
  }
}
