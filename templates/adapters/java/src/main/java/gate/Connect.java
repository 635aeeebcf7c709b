package gate;

import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import lockstep.Lockstep;
import lockstep.Lockstep.Adapter;
import lockstep.Lockstep.Init;
import org.redisson.Redisson;
import org.redisson.api.RScript;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;

/** Opens the client that the adapters use. */
final class Connect {
  private Connect() {}

  /** Connects, and answers lockstep with the adapter that is made for the client. */
  static void serve(Function<RedissonClient, Adapter> adapter) throws IOException {
    Lockstep.serve(
        init -> {
          RedissonClient redis = Redisson.create(config(init));
          return adapter.apply(redis).onClose(redis::shutdown);
        });
  }

  private static Config config(Init init) {
    // Few threads and connections make trials faster.
    Config config = new Config().setCodec(StringCodec.INSTANCE).setThreads(1).setNettyThreads(1);
    var server = config.useSingleServer().setAddress(init.nodes().get(0));
    server.setConnectionMinimumIdleSize(1);
    // Use the settings that you deploy. By default Redisson sends a command again if its reply was
    // lost, so that it may run twice. That is off here: take out this line to see whether your code
    // survives it.
    server.setRetryAttempts(0);
    return config;
  }

  /** Runs a script. The result is a Long, a String or null. */
  static <T> T eval(RedissonClient redis, String script, List<String> keys, Object... arguments) {
    List<Object> names = List.copyOf(keys);
    return redis
        .getScript()
        .eval(RScript.Mode.READ_WRITE, script, RScript.ReturnType.VALUE, names, arguments);
  }
}
