import com.google.gson.JsonObject;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import lockstep.Lockstep;
import lockstep.Lockstep.*;

/** The twin of puppet.js. */
public final class Puppet {
  private static final AtomicLong GRANTS = new AtomicLong();
  private static volatile Call watched;

  public static void main(String[] arguments) throws IOException {
    Lockstep.serve(Puppet::start);
  }

  private static Adapter start(Init init) {
    System.out.println("noise");
    if (init.options().containsKey("refuse")) {
      String database = init.servers().getOrDefault("db", "nowhere");
      throw new IllegalStateException(
          "no " + init.primaryName() + " at " + init.nodes().get(0) + " or " + database);
    }
    GRANTS.set(0);
    Adapter adapter = new Adapter("lock", Trait.WAITS, Trait.EXTENDS);
    if (init.options().containsKey("close")) {
      adapter.onClose(() -> close(init.options().get("close")));
    }
    if (init.options().containsKey("verify")) {
      adapter.verify(calls -> verify(calls, init.dir()));
    }
    return adapter
        .reads(Field.KEY, Field.ORDER_ID, Field.PER_USER)
        .kindOf(Puppet::kindOf)
        .on(Ask.ACQUIRE, Puppet::acquire)
        .declare("ranked", true)
        .declare("renames", true)
        .on("enrol", Puppet::enrol)
        .on("tally", call -> Outcome.of(false))
        .on("echo", Puppet::echo)
        .on("copy", Puppet::copy)
        .on(Do.FILL, call -> {})
        .on(Ask.READ, call -> Outcome.of(true).value(call.key))
        .on(Ask.DEDUCT, Puppet::deduct)
        .on(Do.CONSUME, call -> new Thread(() -> handle(call)).start())
        .on(Ask.CLAIM, call -> Outcome.of(true).task(call.key));
  }

  private static List<String> verify(List<JsonObject> calls, String dir) {
    if (calls.isEmpty()) {
      throw new IllegalStateException("no calls");
    }
    return calls.stream().map(call -> call.get("order_id").getAsString() + " in " + dir).toList();
  }

  private static Outcome echo(Call call) {
    return Outcome.of(true).value(call.field(call.field("which", String.class), Object.class));
  }

  private static Outcome copy(Call call) {
    call.db.set("copy", call.db.get(call.key));
    return Outcome.of(true).value(call.effect());
  }

  private static void handle(Call call) {
    call.started(call.key, call.elapsed() + call.ttlMs);
    call.renewed(call.key, -1);
    call.finished(call.key);
    call.dead(call.key);
  }

  private static void close(Object how) {
    if (watched != null) {
      watched.lost();
    }
    if (how.equals("badly")) {
      throw new IllegalStateException("still open");
    }
  }

  private static Kind kindOf(Exception error) {
    if (error.toString().contains("riddle")) {
      throw new IllegalStateException("kindOf broke");
    }
    return error.toString().contains("WRONGTYPE") ? Kind.SERVER : Kind.OTHER;
  }

  /** Belongs to a workload that no shim knows. */
  private static Outcome enrol(Call call) {
    return Outcome.of(true)
        .with("rank", call.field("limit", String[].class)[1] + call.field("motto", String.class))
        .on("rename", rename -> Outcome.of(false))
        .onAction("resign", resign -> {});
  }

  private static Outcome deduct(Call order) {
    long quantity = order.items.get(1).quantity();
    return Outcome.refused(order.orderId + " " + order.perUser + " " + quantity);
  }

  private static Outcome acquire(Call call) throws InterruptedException {
    if (call.key.equals("hang")) {
      new CountDownLatch(1).await();
    }
    if (call.key.equals("events")) {
      watched = call;
      call.extended(call.ttlMs);
      call.lost();
    }
    return switch (call.key) {
      case "taken" -> Outcome.of(false);
      case "contended" -> Outcome.refused("contention");
      case "error" -> throw new IllegalStateException("WRONGTYPE");
      case "riddle" -> throw new IllegalStateException("riddle");
      case "mistake" -> Outcome.refused(call.items.get(9).key());
      case "abort" -> throw new AssertionError("abort");
      case "no release" -> Outcome.of(true);
      default -> grant(GRANTS.incrementAndGet()).leaseMs(call.ttlMs - call.waitMs);
    };
  }

  private static Outcome grant(long fence) {
    Action release =
        call -> {
          if (fence > 1) {
            throw new IllegalStateException("grant " + fence);
          }
        };
    return Outcome.granted(release).fence(fence).extend(call -> Outcome.of(fence == 1));
  }
}
