package lockstep;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Speaks lockstep's adapter protocol, so that an adapter is only its operations. Copy this file
 * into your project; it needs Gson.
 */
public final class Lockstep {
  /** Where Redis is. Addresses have the form redis://HOST:PORT. */
  public record Init(
      List<String> nodes,
      String topology,
      List<String> sentinels,
      String primaryName,
      String prefix,
      long ttlMs,
      Map<String, Object> options) {}

  /** One line of a cart. */
  public record Item(String key, long quantity) {}

  /** A request. The fields that its operation lacks are null or zero. */
  public static final class Call {
    public int client;
    public String key;
    public long ttlMs;

    public List<String> keys;
    public String token;
    public long waitMs;
    public int permits;

    public String orderId;
    public long quantity;
    public String user;
    public long perUser;
    public List<Item> items;
    public String to;
    public long initial;

    public String requestId;
    public long cost;
    public long limit;
    public long windowMs;
    public long burst;

    public String value;
    public String expected;
    public String task;

    private long id;
    private String op;
    private transient Session session;
    private final transient long read = System.nanoTime();

    private Call() {}

    /** Whole milliseconds since the request was read. */
    public long elapsed() {
      return (System.nanoTime() - read) / 1_000_000;
    }

    /** Reports a renewal, counted like the acquire's {@link #elapsed}. */
    public void extended(long leaseMs) {
      session.report(Map.of("event", "extended", "token", token, "lease_ms", Math.max(0, leaseMs)));
    }

    /** Reports that the lock is gone. */
    public void lost() {
      session.report(Map.of("event", "lost", "token", token));
    }
  }

  /** Answers yes or no. If it throws, its outcome is unknown. */
  public interface Question {
    Outcome ask(Call call) throws Exception;
  }

  /** Is done unless it throws. */
  public interface Action {
    void run(Call call) throws Exception;
  }

  /** An operation's answer. */
  public static final class Outcome {
    private final Map<String, Object> reply = new HashMap<>();
    private Action release;
    private Question extend;

    private Outcome() {}

    public static Outcome of(boolean ok) {
      return new Outcome().with("type", ok ? "ok" : "fail");
    }

    /** A refusal that claims nothing about what was available. */
    public static Outcome refused(String reason) {
      return of(false).with("reason", reason);
    }

    public static Outcome granted(Action release) {
      Outcome grant = of(true);
      grant.release = release;
      return grant;
    }

    /** Needs {@link Trait#EXTENDS}. */
    public Outcome extend(Question extend) {
      this.extend = extend;
      return this;
    }

    /** Counted like {@link Call#elapsed}; by default the TTL. */
    public Outcome leaseMs(long leaseMs) {
      return with("lease_ms", Math.max(0, leaseMs));
    }

    public Outcome fence(long fence) {
      return with("fence", fence);
    }

    public Outcome value(Object value) {
      return with("value", value);
    }

    public Outcome task(String task) {
      return with("task", task);
    }

    private Outcome with(String name, Object value) {
      reply.put(name, value);
      return this;
    }
  }

  /** The operations that answer yes or no. */
  public enum Ask {
    ACQUIRE,
    DEDUCT,
    REFUND,
    TRANSFER,
    READ,
    ALLOW,
    CAS,
    PUT,
    CLAIM,
    FINISH
  }

  /** The operations that answer nothing. */
  public enum Do {
    SETUP,
    FILL,
    WRITE,
    SWEEP
  }

  /** What a lock can do. */
  public enum Trait {
    JOINT,
    REENTRANT,
    WAITS,
    EXTENDS
  }

  /** The fields of a call that lockstep can vary. */
  public enum Field {
    KEY,
    PERMITS,
    INITIAL,
    QUANTITY,
    ITEMS,
    ORDER_ID,
    PER_USER,
    COST,
    LIMIT,
    BURST
  }

  /** Why an outcome is unknown. */
  public enum Kind {
    SERVER,
    CONNECTION,
    TIMEOUT,
    OTHER
  }

  /** A workload and its operations. Each client's operations run on one thread of its own. */
  public static final class Adapter {
    private static final List<String> OPTIONAL =
        List.of("setup", "refund", "transfer", "fill", "read", "sweep");

    private final List<String> functions = new ArrayList<>();
    private final Outcome declaration = Outcome.of(true).with("functions", functions);
    private final Map<String, Question> operations = new HashMap<>();
    private Function<Exception, Kind> kindOf = error -> Kind.OTHER;
    private AutoCloseable close;

    public Adapter(String workload, Trait... traits) {
      declaration.with("workload", workload);
      for (Trait trait : traits) {
        if (trait == Trait.EXTENDS) {
          functions.add("extend");
        } else {
          declaration.with(nameOf(trait), true);
        }
      }
    }

    /** The fields whose values the operations follow. Only these are varied. */
    public Adapter reads(Field... fields) {
      declaration.with("reads", Arrays.stream(fields).map(Lockstep::nameOf).toList());
      return this;
    }

    /** One of "sliding", "fixed", "aligned", "bucket" and "weighted". */
    public Adapter contract(String contract) {
      declaration.with("contract", contract);
      return this;
    }

    public Adapter kindOf(Function<Exception, Kind> kindOf) {
      this.kindOf = kindOf;
      return this;
    }

    /** Ends all that {@link Start} began, which then runs again. */
    public Adapter onClose(AutoCloseable close) {
      this.close = close;
      declaration.with("close", true);
      return this;
    }

    public Adapter on(Ask op, Question question) {
      return add(nameOf(op), question);
    }

    public Adapter on(Do op, Action action) {
      return add(nameOf(op), asQuestion(action));
    }

    private Adapter add(String op, Question question) {
      operations.put(op, question);
      if (OPTIONAL.contains(op)) {
        functions.add(op);
      }
      return this;
    }
  }

  /** Connects for all the clients of this process. */
  public interface Start {
    Adapter start(Init init) throws Exception;
  }

  /** Libraries tie locks to threads, so a client keeps to one. */
  private static final class Client {
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final Deque<Outcome> grants = new ArrayDeque<>();

    void answer(Adapter adapter, Call call) {
      try {
        reply(call.id, attempt(adapter, call));
      } catch (Throwable mistake) {
        // An Error, a kindOf that throws, or a value that JSON cannot hold.
        mistake.printStackTrace();
        reply(call.id, unknown(mistake));
      }
    }

    private Outcome attempt(Adapter adapter, Call call) {
      try {
        return perform(adapter, call);
      } catch (Exception error) {
        Kind kind = adapter.kindOf.apply(error);
        return unknown(error).with("kind", kind == Kind.OTHER ? null : nameOf(kind));
      }
    }

    /** lockstep tells a mistake in the code by the name of its class. */
    private static Outcome unknown(Throwable error) {
      return new Outcome().with("type", "info").with("error", error.toString());
    }

    private Outcome perform(Adapter adapter, Call call) throws Exception {
      Question operation = adapter.operations.get(call.op);
      if (call.op.equals("release") && !grants.isEmpty()) {
        operation = asQuestion(grants.pop().release);
      } else if (call.op.equals("extend") && !grants.isEmpty()) {
        operation = grants.peek().extend;
      }
      Objects.requireNonNull(operation, () -> "the adapter has no " + call.op + " for this call");
      Outcome outcome = operation.ask(call);
      if (outcome.reply.get("type").equals("ok") && call.op.equals("acquire")) {
        Objects.requireNonNull(outcome.release, "acquire must return a refusal or Outcome.granted");
        grants.push(outcome);
      }
      return outcome;
    }
  }

  /** All that lasts from an init to its close. */
  private static final class Session {
    private final Map<Integer, Client> clients = new HashMap<>();
    private final Adapter adapter;
    private volatile boolean closed;

    Session(Adapter adapter) {
      this.adapter = adapter;
    }

    void submit(Call call) {
      call.session = this;
      Client client = clients.computeIfAbsent(call.client, number -> new Client());
      client.thread.execute(() -> client.answer(adapter, call));
    }

    /** After a close, the event's token may be another's. */
    void report(Map<String, Object> event) {
      if (!closed) {
        send(event);
      }
    }

    Outcome close() {
      closed = true;
      try {
        for (Client client : clients.values()) {
          client.thread.shutdown();
          client.thread.awaitTermination(1, TimeUnit.MINUTES);
        }
        Objects.requireNonNull(adapter.close, "the adapter has no close").close();
        return Outcome.of(true);
      } catch (Exception error) {
        return Outcome.of(false).with("error", error.toString());
      }
    }
  }

  private static final Gson GSON =
      new GsonBuilder()
          .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
          .create();
  private static final PrintStream OUTPUT = new PrintStream(System.out, true, UTF_8);

  private Lockstep() {}

  /** Answers lockstep until the input ends, and then exits. */
  public static void serve(Start start) throws IOException {
    // Whatever else is printed goes to the log, where it cannot be taken for a reply.
    System.setOut(System.err);
    // A library's threads would otherwise keep a broken process alive.
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> exit(error));
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Session session = null;
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      if (session == null) {
        session = new Session(open(start, GSON.fromJson(line, JsonObject.class)));
        continue;
      }
      Call call = GSON.fromJson(line, Call.class);
      if (call.op.equals("close")) {
        reply(call.id, session.close());
        session = null;
      } else {
        session.submit(call);
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private static Adapter open(Start start, JsonObject init) {
    long id = init.get("id").getAsLong();
    try {
      Adapter adapter = start.start(GSON.fromJson(init, Init.class));
      reply(id, adapter.declaration);
      return adapter;
    } catch (Exception error) {
      reply(id, Outcome.of(false).with("error", error.toString()));
      throw new IllegalStateException("the adapter did not start", error);
    }
  }

  private static void exit(Throwable error) {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
  }

  private static Question asQuestion(Action action) {
    return call -> {
      action.run(call);
      return Outcome.of(true);
    };
  }

  private static String nameOf(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static void reply(long id, Outcome outcome) {
    Map<String, Object> message = new HashMap<>(outcome.reply);
    message.put("id", id);
    send(message);
  }

  private static void send(Map<String, Object> message) {
    OUTPUT.println(GSON.toJson(message));
  }
}
