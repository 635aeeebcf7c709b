package lockstep;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import com.google.gson.JsonSyntaxException;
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
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Speaks lockstep's adapter protocol, so that an adapter is only its operations. Copy this file
 * into your project; it needs Gson.
 */
public final class Lockstep {
  /**
   * Where Redis is. Addresses have the form redis://HOST:PORT. {@code dir} is a scratch folder that
   * all processes share, if the scenario has [verify]. {@code servers} has those of [servers], as
   * HOST:PORT.
   */
  public record Init(
      List<String> nodes,
      String topology,
      List<String> sentinels,
      String primaryName,
      String prefix,
      long ttlMs,
      Map<String, Object> options,
      String dir,
      Map<String, String> servers) {
    /** lockstep leaves {@code servers} out if there are none. */
    public Init {
      servers = servers == null ? Map.of() : servers;
    }
  }

  /** One line of a cart. */
  public record Item(String key, long quantity) {}

  /**
   * A request to the database or the side effect, or its reply, was lost. It may have taken effect.
   */
  public static final class StoreException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private StoreException(String message) {
      super(message);
    }
  }

  /** lockstep's database of strings. Each method blocks, and may throw {@link StoreException}. */
  public static final class Database {
    private final Call call;

    private Database(Call call) {
      this.call = call;
    }

    /** The row, or null. */
    public String get(String key) {
      return call.useStore(Map.of("event", "db.get", "key", key));
    }

    /** With null, deletes the row. */
    public void set(String key, String value) {
      call.useStore(Map.of("event", "db.set", "key", key, "value", value == null ? false : value));
    }
  }

  /**
   * A request. The fields that its operation lacks are null or zero. {@link #field} gives any field
   * by name, with any type.
   */
  public static final class Call {
    public final transient Database db = new Database(this);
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
    private transient JsonObject request;
    private transient Session session;
    private final transient long read = System.nanoTime();

    private Call() {}

    private static Call of(JsonObject request) {
      Call call;
      try {
        call = GSON.fromJson(request, Call.class);
      } catch (JsonSyntaxException otherType) {
        call = GSON.fromJson(withoutMisfits(request), Call.class);
      }
      call.request = request;
      return call;
    }

    /** A workload may use a typed field's name for another type. */
    private static JsonObject withoutMisfits(JsonObject request) {
      JsonObject rest = request.deepCopy();
      for (String name : request.keySet()) {
        JsonObject alone = new JsonObject();
        alone.add(name, request.get(name));
        try {
          GSON.fromJson(alone, Call.class);
        } catch (JsonSyntaxException otherType) {
          rest.remove(name);
        }
      }
      return rest;
    }

    /** The request's field of that name, or null if it has none. */
    public <T> T field(String name, Class<T> type) {
      return GSON.fromJson(request.get(name), type);
    }

    /** Causes the request's side effect, and gives a new receipt. It fails as the database does. */
    public String effect() {
      return effect(requestId == null ? key : requestId);
    }

    /** The same for the request with that id. */
    public String effect(String requestId) {
      return useStore(Map.of("event", "effect", "request_id", requestId));
    }

    private String useStore(Map<String, Object> request) {
      Map<String, Object> event = new HashMap<>(request);
      event.put("call", id);
      Reply reply = session.ask(event);
      if (reply.error != null) {
        throw new StoreException(reply.error);
      }
      return reply.value;
    }

    /** Whole milliseconds since the request was read. */
    public long elapsed() {
      return (System.nanoTime() - read) / 1_000_000;
    }

    /** Reports a grant's renewal, counted like {@link #elapsed}. */
    public void extended(long leaseMs) {
      session.report(Map.of("event", "extended", "token", token, "lease_ms", Math.max(0, leaseMs)));
    }

    /** Reports that the grant is gone. */
    public void lost() {
      session.report(Map.of("event", "lost", "token", token));
    }

    /**
     * Is a handler's work, and blocks for as long as that takes. The lease is counted like {@link
     * #elapsed}.
     */
    public void started(String task, long leaseMs) {
      session.ask(aboutTask("started", task, leaseMs));
    }

    /** Reports a new end of the task's lease. */
    public void renewed(String task, long leaseMs) {
      session.report(aboutTask("renewed", task, leaseMs));
    }

    /** Reports that the work is done, and blocks until lockstep has that on record. */
    public void finished(String task) {
      session.ask(aboutTask("finished", task));
    }

    /** Reports that the library has given the task up. */
    public void dead(String task) {
      session.report(aboutTask("dead", task));
    }

    private Map<String, Object> aboutTask(String event, String task) {
      return new HashMap<>(Map.of("event", event, "call", id, "task", task));
    }

    private Map<String, Object> aboutTask(String event, String task, long leaseMs) {
      Map<String, Object> message = aboutTask(event, task);
      message.put("lease_ms", Math.max(0, leaseMs));
      return message;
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

  /** Your own invariant. It gets the past calls, and returns its findings. */
  public interface Invariant {
    List<String> findings(List<JsonObject> calls) throws Exception;
  }

  /** An operation's answer. */
  public static final class Outcome {
    private final Map<String, Object> reply = new HashMap<>();
    private final Map<String, Question> operations = new HashMap<>();

    private Outcome() {}

    public static Outcome of(boolean ok) {
      return new Outcome().with("type", ok ? "ok" : "fail");
    }

    /** A refusal that claims nothing about what was available. */
    public static Outcome refused(String reason) {
      return of(false).with("reason", reason);
    }

    public static Outcome granted(Action release) {
      return of(true).onAction("release", release);
    }

    /** Needs {@link Trait#EXTENDS}. */
    public Outcome extend(Question extend) {
      return on("extend", extend);
    }

    /** Gives a grant any operation, by name. */
    public Outcome on(String op, Question question) {
      operations.put(op, question);
      return this;
    }

    public Outcome onAction(String op, Action action) {
      return on(op, asQuestion(action));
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

    /** Gives any result, by name. */
    public Outcome with(String name, Object value) {
      reply.put(name, value);
      return this;
    }
  }

  /** Short for the names of some operations that answer yes or no. */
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
    FINISH,
    HANDLE
  }

  /** Short for the names of some operations that answer nothing. */
  public enum Do {
    SETUP,
    FILL,
    WRITE,
    SWEEP,
    CONSUME
  }

  /** Short for the names of some flags. */
  public enum Trait {
    JOINT,
    REENTRANT,
    WAITS,
    EXTENDS
  }

  /** Short for the names of some fields that lockstep can vary. */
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
    private final Outcome declaration = Outcome.of(true);
    private final Map<String, Question> operations = new HashMap<>();
    private Function<Exception, Kind> kindOf = error -> Kind.OTHER;
    private AutoCloseable close;
    private Invariant invariant;

    public Adapter(String workload, Trait... traits) {
      declaration.with("workload", workload);
      for (Trait trait : traits) {
        declare(nameOf(trait), true);
      }
    }

    /** Declares any flag, by name. */
    public Adapter declare(String flag, Object value) {
      declaration.with(flag, value);
      return this;
    }

    /** The fields whose values the operations follow. Only these are varied. */
    public Adapter reads(Field... fields) {
      return reads(Arrays.stream(fields).map(Lockstep::nameOf).toList());
    }

    public Adapter reads(List<String> fields) {
      return declare("reads", fields);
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

    public Adapter verify(Invariant invariant) {
      this.invariant = invariant;
      return this;
    }

    private Outcome findingsOn(Call call) throws Exception {
      List<String> findings = invariant.findings(List.of(call.field("calls", JsonObject[].class)));
      // lockstep reads no more than this.
      return Outcome.of(true)
          .with("findings", findings.stream().limit(1000).map("%.500s"::formatted).toList());
    }

    public Adapter on(Ask op, Question question) {
      return on(nameOf(op), question);
    }

    public Adapter on(Do op, Action action) {
      return onAction(nameOf(op), action);
    }

    /** Gives any operation, by name. */
    public Adapter on(String op, Question question) {
      operations.put(op, question);
      return this;
    }

    public Adapter onAction(String op, Action action) {
      return on(op, asQuestion(action));
    }

    private Outcome declared(Terms terms) {
      Outcome declared = new Outcome();
      declared.reply.putAll(declaration.reply);
      List<String> functions = new ArrayList<>();
      for (String op : terms.operations.keySet()) {
        // There is no grant to look at yet, so the adapter says what its grants have, as in
        // EXTENDS.
        if (terms.is(op, "on-grant")
            ? Boolean.TRUE.equals(declared.reply.remove(op + "s"))
            : operations.containsKey(op)) {
          functions.add(op);
        }
      }
      List<String> unused =
          operations.keySet().stream().filter(op -> !functions.contains(op)).sorted().toList();
      if (invariant != null) {
        functions.add("verify");
      }
      return declared.with("functions", functions).with("unused", unused);
    }
  }

  /** What init says of the workload, so that this file need not know any: each operation's kind. */
  private record Terms(Map<String, String> operations) {
    boolean is(String op, String kind) {
      return kind.equals(operations.get(op));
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
        Kind kind = error instanceof StoreException ? Kind.CONNECTION : adapter.kindOf.apply(error);
        return unknown(error).with("kind", kind == Kind.OTHER ? null : nameOf(kind));
      }
    }

    /** lockstep tells a mistake in the code by the name of its class. */
    private static Outcome unknown(Throwable error) {
      return new Outcome().with("type", "info").with("error", error.toString());
    }

    private Outcome perform(Adapter adapter, Call call) throws Exception {
      Terms terms = call.session.terms;
      String op = call.op;
      if (op.equals("verify")) {
        return adapter.findingsOn(call);
      }
      Map<String, Question> operations = adapter.operations;
      if (terms.is(op, "ends-grant") && !grants.isEmpty()) {
        operations = grants.pop().operations;
      } else if (terms.is(op, "on-grant") && !grants.isEmpty()) {
        operations = grants.peek().operations;
      }
      Question operation = operations.get(op);
      Objects.requireNonNull(operation, () -> "the adapter has no " + op + " for this call");
      Outcome outcome = operation.ask(call);
      if (terms.is(op, "nothing") || terms.is(op, "ends-grant")) {
        return Outcome.of(true);
      }
      if (outcome.reply.get("type").equals("ok") && terms.is(op, "grant")) {
        for (String name : terms.operations.keySet()) {
          if (terms.is(name, "ends-grant")) {
            Objects.requireNonNull(
                outcome.operations.get(name),
                () -> op + " must return a refusal or a grant with " + name);
          }
        }
        grants.push(outcome);
      }
      return outcome;
    }
  }

  /** What lockstep says to an event that has an ask. */
  private record Reply(long ask, String value, String error) {
    static final Reply CLOSED = new Reply(0, null, "the adapter is closed");
  }

  /** All that lasts from an init to its close. */
  private static final class Session {
    private final Map<Integer, Client> clients = new HashMap<>();
    private final Adapter adapter;
    private final Terms terms;
    private final Map<Long, CompletableFuture<Reply>> asking = new HashMap<>();
    private long asks;
    private volatile boolean closed;

    Session(Adapter adapter, Terms terms) {
      this.adapter = adapter;
      this.terms = terms;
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

    /** Reports the event, and waits for the reply. */
    Reply ask(Map<String, Object> event) {
      CompletableFuture<Reply> replied = new CompletableFuture<>();
      synchronized (asking) {
        if (closed) {
          return Reply.CLOSED;
        }
        asking.put(++asks, replied);
        event.put("ask", asks);
        send(event);
      }
      return replied.join();
    }

    void replied(Reply reply) {
      synchronized (asking) {
        CompletableFuture<Reply> replied = asking.remove(reply.ask);
        if (replied != null) {
          replied.complete(reply);
        }
      }
    }

    Outcome close() {
      synchronized (asking) {
        closed = true;
        asking.values().forEach(replied -> replied.complete(Reply.CLOSED));
      }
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
      JsonObject request = GSON.fromJson(line, JsonObject.class);
      if (session == null) {
        session = open(start, request);
        continue;
      }
      Call call = Call.of(request);
      if (call.op.equals("reply")) {
        session.replied(GSON.fromJson(request, Reply.class));
      } else if (call.op.equals("close")) {
        reply(call.id, session.close());
        session = null;
      } else {
        session.submit(call);
      }
    }
    Runtime.getRuntime().halt(0);
  }

  private static Session open(Start start, JsonObject init) {
    long id = init.get("id").getAsLong();
    try {
      Terms terms = GSON.fromJson(init, Terms.class);
      if (terms.operations == null) {
        throw new IllegalStateException(
            "this shim needs a newer lockstep, whose init names the operations");
      }
      Adapter adapter = start.start(GSON.fromJson(init, Init.class));
      reply(id, adapter.declared(terms));
      return new Session(adapter, terms);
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
