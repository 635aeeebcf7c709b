#include "runtime/live/live_world.hpp"

#include <gtest/gtest.h>

#include "redis/managed/deployment.hpp"
#include "runtime/core/trial_context.hpp"
#include "support/workloads.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

struct FirstOption final : Chooser {
  int choose(const Question& /*question*/) override { return 0; }
};

Task<> await_signal(TrialContext* context, Signal* signal, bool* woken) {
  co_await context->wait(*signal);
  *woken = true;
}

Task<> wake_a_waiter(TrialContext* context, Signal* signal, bool* woken) {
  context->spawn(await_signal(context, signal, woken));
  signal->notify();
  co_await context->sleep(1ms);
}

TEST(LiveWorld, ATrialDoesNotWaitForTheTimeAtWhichTheOneBeforeEnded) {
  const auto world = live::make_live_world(redis::deploy("redis-server", {}), 1);
  FirstOption chooser;
  const Rules rules{.schema = &lock::schema};
  world->scheduler.set_time(1h);

  world->begin_trial(chooser, 1s);
  Signal signal;
  bool woken = false;
  TrialContext context(*world, chooser, rules, 1s, {[](Event&&) {}, {}});
  context.run(wake_a_waiter(&context, &signal, &woken));
  EXPECT_TRUE(woken);
}

}  // namespace
}  // namespace lockstep
