#include "runtime/live/live_world.hpp"

#include <gtest/gtest.h>

#include "redis/managed/deployment.hpp"
#include "runtime/core/trial_context.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

struct FirstOption final : Chooser {
  int choose(const Question& /*question*/) override { return 0; }
};

Task<> await_signal(Stage* stage, Signal* signal, bool* woken) {
  co_await stage->wait(*signal);
  *woken = true;
}

Task<> wake_a_waiter(Stage* stage, Signal* signal, bool* woken) {
  stage->spawn(await_signal(stage, signal, woken));
  signal->notify();
  co_await stage->sleep(1ms);
}

TEST(LiveWorld, ATrialDoesNotWaitForTheTimeAtWhichTheOneBeforeEnded) {
  const auto world = make_live_world(redis::deploy_single("redis-server"), 1);
  FirstOption chooser;
  const Rules rules;
  world->agenda.set_time(1h);

  world->begin_trial(chooser, 1s);
  Signal signal;
  bool woken = false;
  Stage stage(*world, chooser, rules, 1s, {[](Event&&) {}, {}});
  stage.run(wake_a_waiter(&stage, &signal, &woken));
  EXPECT_TRUE(woken);
}

}  // namespace
}  // namespace lockstep
