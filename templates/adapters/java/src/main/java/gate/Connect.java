package gate;

import java.io.IOException;
import java.net.URI;
import java.util.function.Function;
import lockstep.Lockstep;
import lockstep.Lockstep.Adapter;
import redis.clients.jedis.RedisClient;

/** Opens the client that the adapters use. */
final class Connect {
  private Connect() {}

  /** Connects, and answers lockstep with the adapter that is made for the client. */
  static void serve(Function<RedisClient, Adapter> adapter) throws IOException {
    Lockstep.serve(
        init -> {
          // Use the client and the settings that you deploy. This one never sends a command again
          // if its reply was lost. Others do, so that it may run twice.
          RedisClient redis = RedisClient.create(URI.create(init.nodes().get(0)));
          redis.ping();
          return adapter.apply(redis).onClose(redis::close);
        });
  }
}
