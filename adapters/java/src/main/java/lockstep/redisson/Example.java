package lockstep.redisson;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import lockstep.Lockstep;
import lockstep.Lockstep.*;
import org.redisson.Redisson;
import org.redisson.config.Config;

public final class Example {
  public static void main(String[] arguments) throws IOException {
    Lockstep.serve(Example::start);
  }

  private static Adapter start(Init init) {
    var config = new Config();
    config.useSingleServer().setAddress(init.nodes().get(0));
    var redisson = Redisson.create(config);
    Question acquire =
        call -> {
          var lock = redisson.getLock(call.key);
          boolean taken = lock.tryLock(0, call.ttlMs, TimeUnit.MILLISECONDS);
          return taken ? Outcome.granted(release -> lock.unlock()) : Outcome.of(false);
        };
    return new Adapter("lock")
        .reads(Field.KEY)
        .on(Ask.ACQUIRE, acquire)
        .onClose(redisson::shutdown);
  }
}
