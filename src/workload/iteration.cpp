#include "workload/iteration.hpp"

namespace lockstep::inline workload {
namespace {

using namespace std::chrono_literals;

constexpr int between_calls_step = -1;
constexpr int iterations_between_yields = 16;

// Think times end on a grid of eighths of the time scale, so that clients meet again after they have parted.
constexpr int grid_lines = 8;
constexpr std::array grid_steps = {1, 1, 2, 3, 4, 7, 8, 9};
constexpr double think_chance = 0.5;

// In sixteenths of a lease.
constexpr std::array hold_lengths = {0, 8, 7, 5, 4, 3, 1};
constexpr double hold_chance = 0.7;

}  // namespace

Task<Complete> Iteration::perform(Call call, int step, bool fault_free) {
  if (client.running.closed()) co_await pool.context.pass(&client.running);
  call.probe = role_ == Role::probe;
  call.warm_up = warm_up;
  if (client.dead) {
    unsettled_keys = keys_of(call);
    co_return Complete{.call = std::move(call), .outcome = Outcome::info, .cause = Cause::crash};
  }
  // Never 0, since it is what marks an iteration's first call in the history.
  if (planned != never) call.late = std::max(pool.context.now() - std::exchange(planned, never), Duration(1));
  call.id = pool.begin_call();
  Request request{
      .call = std::move(call), .label = at(step), .fault_free = fault_free || role_ == Role::admin};
  Complete result = co_await client.perform(std::move(request));
  pool.end_call(client, result);
  if (result.outcome == Outcome::info) unsettled_keys = keys_of(result.call);
  co_return result;
}

Task<> Iteration::begin(double think_share) {
  TrialContext& context = pool.context;
  const Settings& settings = pool.settings;
  const bool simulated = settings.mode == Mode::sim;
  if (settings.rate.empty()) {
    const Duration thinking = settings.think ? *settings.think : end_of_thinking(think_share) - context.now();
    // Even without thinking it yields, so that a recipe that sends nothing cannot keep the others out.
    if (thinking > Duration::zero() || simulated || label_.call % iterations_between_yields == 0)
      co_await context.sleep_until_recovery(std::max(thinking, Duration::zero()));
  }
  if (simulated) {
    const Time pinned = context.world.hop() * (draw(topics::start, INT32_MAX, 0) - 1);
    if (pinned > context.now()) co_await context.sleep_until_recovery(pinned - context.now());
  }
  if (client.dead) co_return;
  const std::shared_ptr<Gate> passage = reach(Site::between_calls, nullptr, between_calls_step);
  if (passage) co_await context.pass(passage.get());
  if (client.running.closed()) co_await context.pass(&client.running);
}

Time Iteration::end_of_thinking(double think_share) {
  // After the steps on the grid: just short of one time scale, and just past one.
  constexpr int options = 1 + grid_steps.size() + 2;
  const auto choice = static_cast<std::size_t>(draw(topics::think, options, think_chance * think_share));
  const Time now = pool.context.now();
  // Or no rival would be left when a long overstay ends.
  const Duration time_scale = pool.settings.rules.time_scale() * (pool.settings.slow_thinking ? 8 : 1);
  const Duration margin = std::min<Duration>(3ms, time_scale / 8);
  if (choice == 0) return now;
  if (choice > grid_steps.size()) return now + time_scale + (choice % 2 == 0 ? margin : -margin);
  const Duration pitch = time_scale / grid_lines;
  return (now / pitch + grid_steps.at(choice - 1)) * pitch;
}

Duration Iteration::hold_time(int step) {
  if (pool.settings.hold) return *pool.settings.hold;
  const auto choice = static_cast<std::size_t>(draw(topics::hold, hold_lengths.size(), hold_chance, step));
  // The shortest hold is a round trip, which is long enough for a rival's grant to fall inside it.
  return std::max(pool.lease() * hold_lengths.at(choice) / 16, 2 * pool.context.world.hop());
}

Task<bool> Iteration::enter_section(const Call* opener, int step) {
  if (!client.dead) {
    const std::shared_ptr<Gate> passage = reach(Site::section, opener, step);
    if (passage) co_await pool.context.pass(passage.get());
    if (client.running.closed()) co_await pool.context.pass(&client.running);
  }
  unsettled_keys = client.dead ? keys_of(*opener) : std::vector<Key>();
  co_return !client.dead;
}

std::shared_ptr<Gate> Iteration::reach(Site site, const Call* call, int step) {
  if (!pool.context.injects()) return nullptr;
  const std::shared_ptr<Gate>& passage = pool.unused_passage();
  pool.context.reach({.site = site, .label = at(step), .actor = client, .passage = passage, .call = call});
  return passage->closed() ? passage : nullptr;
}

Task<bool> Iteration::work(Duration duration) {
  co_await pool.context.sleep(duration);
  if (client.running.closed()) co_await pool.context.pass(&client.running);
  co_return !client.dead;
}

int Iteration::pick(const Topic& topic, int options, int step) {
  return pool.context.chooser.pick(at(step), topic, options);
}

int Iteration::draw(const Topic& topic, int options, double chance, int step) {
  return pool.context.chooser.choose({at(step), topic, options, chance});
}

Items Iteration::pick_keys(int count) {
  const auto keys = static_cast<int>(pool.settings.rules.keys.size());
  Items items;
  for (int index = 0; index < count; ++index) {
    int key = pool.key_picker.pick(pool.context.chooser, at(index));
    while (std::ranges::find(items, Key{key}, &Item::key) != items.end()) key = (key + 1) % keys;
    items.push_back({Key{key}});
  }
  return items;
}

}  // namespace lockstep::inline workload
