package lockstep.redisson;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.util.List;
import lockstep.Lockstep;
import lockstep.Lockstep.Adapter;
import lockstep.Lockstep.Ask;
import lockstep.Lockstep.Call;
import lockstep.Lockstep.Field;
import lockstep.Lockstep.Outcome;
import lockstep.Lockstep.Trait;
import org.redisson.RedissonObject;
import org.redisson.api.RLock;
import org.redisson.api.RReadWriteLock;
import org.redisson.api.RedissonClient;
import org.redisson.client.RedisException;

/** Redisson's read-write lock. */
public final class ReadWriteLocks {
  private ReadWriteLocks() {}

  public static void main(String[] arguments) throws IOException {
    Lockstep.serve(
        init -> {
          List<RedissonClient> clients = Connect.clients(init);
          return new Adapter("lock", Trait.WAITS)
              .declare("shared", true)
              .reads(Field.KEY)
              .kindOf(Connect::kindOf)
              .on(Ask.ACQUIRE, call -> acquire(clients.get(0), call))
              .onClose(() -> clients.forEach(RedissonClient::shutdown));
        });
  }

  private static Outcome acquire(RedissonClient client, Call call) throws InterruptedException {
    boolean reads = "read".equals(call.field("mode", String.class));
    RReadWriteLock both = client.getReadWriteLock(call.key);
    RLock lock = reads ? both.readLock() : both.writeLock();
    if (!lock.tryLock(call.waitMs, call.ttlMs, MILLISECONDS)) {
      return Outcome.of(false);
    }
    // As in Locks: a TTL from the call's start, and after a long wait what the server proves.
    long leaseMs = call.ttlMs;
    if (call.elapsed() >= call.ttlMs / 4) {
      long proven = reads ? readersLease(client, call) : Locks.provenLease(call, List.of(lock));
      leaseMs = Math.max(leaseMs, proven);
    }
    return Outcome.granted(release -> lock.unlock()).leaseMs(leaseMs);
  }

  /** The lock's own TTL is its latest reader's. Redisson keeps each reader's in a key apart. */
  private static long readersLease(RedissonClient client, Call call) {
    String reader = client.getId() + ":" + Thread.currentThread().getId();
    String key = RedissonObject.suffixName(call.key, reader) + ":rwlock_timeout:1";
    try {
      return call.elapsed() + client.getBucket(key).remainTimeToLive();
    } catch (RedisException unanswered) {
      return 0;
    }
  }
}
