package gate;

import java.io.IOException;
import java.util.List;
import lockstep.Lockstep.*;
import redis.clients.jedis.RedisClient;

/**
 * A deduction from stock or a balance. Call your own code in place of these commands, and lockstep
 * will try to break it. Let errors escape: the call then counts as one of unknown outcome.
 */
public final class StockAdapter {
  // Ask only whether `left < 1` to see a failure: a large order then oversells the last units.
  private static final String DEDUCT =
      """
      local left, wanted = tonumber(redis.call('GET', KEYS[1]) or 0), tonumber(ARGV[1])
      if left < wanted then return 0 end
      redis.call('DECRBY', KEYS[1], wanted)
      return 1
      """;

  public static void main(String[] arguments) throws IOException {
    Connect.serve(StockAdapter::adapter);
  }

  private static Adapter adapter(RedisClient redis) {
    // lockstep fills the stock with SET and reads it with GET. If yours is kept otherwise, add
    // Do.FILL and Ask.READ.
    return new Adapter("stock")
        .reads(Field.KEY, Field.QUANTITY)
        .on(Ask.DEDUCT, call -> deduct(redis, call));
  }

  private static Outcome deduct(RedisClient redis, Call call) {
    long done = (long) redis.eval(DEDUCT, List.of(call.key), List.of("" + call.quantity));
    return Outcome.of(done == 1);
  }
}
