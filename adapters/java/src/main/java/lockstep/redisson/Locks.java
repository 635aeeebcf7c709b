package lockstep.redisson;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import lockstep.Lockstep;
import lockstep.Lockstep.Adapter;
import lockstep.Lockstep.Ask;
import lockstep.Lockstep.Call;
import lockstep.Lockstep.Field;
import lockstep.Lockstep.Outcome;
import lockstep.Lockstep.Trait;
import org.redisson.api.RLock;
import org.redisson.api.RedissonClient;
import org.redisson.client.RedisException;

/**
 * Redisson's lock; with {@code options.fair}, its fair lock. Several keys ({@code options.joint})
 * or independent nodes make a multi-lock of all of them. With {@code options.watchdog} no lease
 * time is given, so the lock renews itself.
 */
public final class Locks {
  private final List<RedissonClient> clients;
  private final boolean fair;
  private final boolean watchdog;

  private Locks(List<RedissonClient> clients, Map<String, Object> options) {
    this.clients = clients;
    this.fair = isOn(options, "fair");
    this.watchdog = isOn(options, "watchdog");
  }

  public static void main(String[] arguments) throws IOException {
    Lockstep.serve(
        init -> {
          Locks locks = new Locks(Connect.clients(init), init.options());
          Trait shape = isOn(init.options(), "joint") ? Trait.JOINT : Trait.REENTRANT;
          return new Adapter("lock", Trait.WAITS, shape)
              .reads(Field.KEY)
              .kindOf(Connect::kindOf)
              .on(Ask.ACQUIRE, locks::acquire)
              .onClose(() -> locks.clients.forEach(RedissonClient::shutdown));
        });
  }

  private static boolean isOn(Map<String, Object> options, String name) {
    return Boolean.TRUE.equals(options.get(name));
  }

  private Outcome acquire(Call call) throws InterruptedException {
    List<RLock> parts = new ArrayList<>();
    for (RedissonClient client : clients) {
      for (String key : call.keys) {
        parts.add(fair ? client.getFairLock(key) : client.getLock(key));
      }
    }
    RLock lock =
        parts.size() == 1 ? parts.get(0) : clients.get(0).getMultiLock(parts.toArray(RLock[]::new));
    if (!lock.tryLock(call.waitMs, watchdog ? -1 : call.ttlMs, MILLISECONDS)) {
      return Outcome.of(false);
    }
    // Redisson tells neither when its winning attempt began nor when it renews. A grant promises at
    // least a TTL from the call's start; after a long wait the server is asked how much more.
    long leaseMs =
        call.elapsed() < call.ttlMs / 4
            ? call.ttlMs
            : Math.max(call.ttlMs, provenLease(call, parts));
    return Outcome.granted(release -> lock.unlock()).leaseMs(leaseMs);
  }

  static long provenLease(Call call, List<RLock> parts) {
    long leaseMs = Long.MAX_VALUE;
    try {
      for (RLock part : parts) {
        long end = call.elapsed() + part.remainTimeToLive();
        // Asked second, this shows that the TTL was ours.
        leaseMs = Math.min(leaseMs, part.isHeldByCurrentThread() ? end : 0);
      }
      return leaseMs;
    } catch (RedisException unanswered) {
      return 0;
    }
  }
}
