package lockstep.redisson;

import java.util.List;
import lockstep.Lockstep.Init;
import lockstep.Lockstep.Kind;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.client.RedisConnectionException;
import org.redisson.client.RedisException;
import org.redisson.client.RedisTimeoutException;
import org.redisson.client.WriteRedisConnectionException;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.BaseMasterSlaveServersConfig;
import org.redisson.config.Config;
import org.redisson.config.ReadMode;

/**
 * What the adapters in this package share. Timeouts and retries are Redisson's defaults; pools are
 * smaller.
 */
final class Connect {
  private static final int IDLE_CONNECTIONS = 2;

  private Connect() {}

  /** One client for each independent node, or one for the whole deployment. */
  static List<RedissonClient> clients(Init init) {
    List<String> addresses =
        init.topology().equals("independent") ? init.nodes() : init.nodes().subList(0, 1);
    return addresses.stream().map(address -> Redisson.create(config(init, address))).toList();
  }

  private static Config config(Init init, String address) {
    Config config = new Config().setCodec(StringCodec.INSTANCE).setThreads(2).setNettyThreads(2);
    // By default these are 30 s and 5 minutes, longer than a whole run.
    config.setLockWatchdogTimeout(init.ttlMs()).setFairLockWaitTimeout(init.ttlMs());
    switch (init.topology()) {
      case "sentinel" ->
          tune(
              config
                  .useSentinelServers()
                  .setMasterName(init.primaryName())
                  .addSentinelAddress(init.sentinels().toArray(String[]::new)));
      case "cluster" ->
          tune(config.useClusterServers().addNodeAddress(init.nodes().toArray(String[]::new)));
      default ->
          config
              .useSingleServer()
              .setAddress(address)
              .setConnectionMinimumIdleSize(IDLE_CONNECTIONS);
    }
    return config;
  }

  private static void tune(BaseMasterSlaveServersConfig<?> servers) {
    // A replica's idea of a key's TTL is no measure of a lease.
    servers.setReadMode(ReadMode.MASTER);
    servers.setMasterConnectionMinimumIdleSize(IDLE_CONNECTIONS);
    servers.setSlaveConnectionMinimumIdleSize(IDLE_CONNECTIONS);
  }

  static Kind kindOf(Exception error) {
    if (error instanceof RedisTimeoutException) {
      return Kind.TIMEOUT;
    }
    if (error instanceof RedisConnectionException
        || error instanceof WriteRedisConnectionException) {
      return Kind.CONNECTION;
    }
    // An error reply is a RedisException, but so is a wrapper around any other cause.
    return error instanceof RedisException && error.getCause() == null ? Kind.SERVER : Kind.OTHER;
  }
}
