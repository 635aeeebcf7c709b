#include "workload/turn.hpp"

namespace lockstep {
namespace {

using namespace std::chrono_literals;

constexpr Topic key_choice{"key", Nature::input};
constexpr int between_calls_step = -1;

// Think times end on a grid of eighths of the span, so that clients meet again after they have parted.
constexpr int grid_lines = 8;
constexpr std::array grid_steps = {1, 1, 2, 3, 4, 7, 8, 9};
constexpr double think_chance = 0.5;

// In sixteenths of the TTL.
constexpr std::array hold_lengths = {0, 8, 7, 5, 4, 3, 1};
constexpr double hold_chance = 0.7;

}  // namespace

Task<Complete> Turn::perform(Call call, int step) {
  if (client.running.closed()) co_await crew.stage.pass(&client.running);
  call.probe = role_ == Role::probe;
  Complete result{.call = call, .outcome = Outcome::info, .cause = Cause::crash};
  if (!client.dead) {
    Request request{.call = std::move(call), .label = at(step), .sheltered = role_ == Role::steward};
    result = co_await crew.perform(&client, std::move(request));
  }
  if (result.outcome == Outcome::info) unsettled_keys = keys_of(result.call);
  co_return result;
}

Task<bool> Turn::begin(double think_share) {
  Stage& stage = crew.stage;
  const Duration thinking =
      crew.settings.think ? *crew.settings.think : end_of_thinking(think_share) - stage.now();
  // Even without thinking it yields, so that a recipe that sends nothing cannot keep the others out.
  co_await stage.sleep_until_calm(std::max(thinking, Duration::zero()));
  const Time pinned = stage.world.hop() * (draw(topics::start, INT32_MAX, 0) - 1);
  if (pinned > stage.now()) co_await stage.sleep_until_calm(pinned - stage.now());
  co_return co_await pass(Site::between_calls, nullptr, between_calls_step);
}

Time Turn::end_of_thinking(double think_share) {
  // After the steps on the grid: just short of a span, and just past one.
  constexpr int options = 1 + grid_steps.size() + 2;
  const auto choice = static_cast<std::size_t>(draw(topics::think, options, think_chance * think_share));
  const Time now = crew.stage.now();
  const Duration span = crew.settings.rules.span();
  const Duration margin = std::min<Duration>(3ms, span / 8);
  if (choice == 0) return now;
  if (choice > grid_steps.size()) return now + span + (choice % 2 == 0 ? margin : -margin);
  const Duration pitch = span / grid_lines;
  return (now / pitch + grid_steps.at(choice - 1)) * pitch;
}

Duration Turn::hold_time(int step) {
  if (crew.settings.hold) return *crew.settings.hold;
  const auto choice = static_cast<std::size_t>(draw(topics::hold, hold_lengths.size(), hold_chance, step));
  // The shortest hold is a round trip, which is long enough for a rival's grant to fall inside it.
  return std::max(crew.settings.rules.ttl * hold_lengths.at(choice) / 16, 2 * crew.stage.world.hop());
}

Task<bool> Turn::enter_section(const Call* opener, int step) {
  unsettled_keys = keys_of(*opener);
  const bool alive = co_await pass(Site::section, opener, step);
  if (alive) unsettled_keys.clear();
  co_return alive;
}

Task<bool> Turn::pass(Site site, const Call* call, int step) {
  if (client.dead) co_return false;
  const auto passage = std::make_shared<Gate>();
  crew.stage.reach({.site = site, .label = at(step), .actor = client, .passage = passage, .call = call});
  if (passage->closed()) co_await crew.stage.pass(passage.get());
  if (client.running.closed()) co_await crew.stage.pass(&client.running);
  co_return !client.dead;
}

Task<bool> Turn::work(Duration duration) {
  co_await crew.stage.sleep(duration);
  if (client.running.closed()) co_await crew.stage.pass(&client.running);
  co_return !client.dead;
}

int Turn::pick(const Topic& topic, int options, int step) {
  return crew.stage.chooser.pick(at(step), topic, options);
}

int Turn::draw(const Topic& topic, int options, double chance, int step) {
  return crew.stage.chooser.choose({at(step), topic, options, chance});
}

Items Turn::pick_keys(int count) {
  const auto keys = static_cast<int>(crew.settings.rules.keys.size());
  Items items;
  for (int index = 0; index < count; ++index) {
    int key = pick(key_choice, keys, index);
    while (std::ranges::find(items, Key{key}, &Item::key) != items.end()) key = (key + 1) % keys;
    items.push_back({Key{key}});
  }
  return items;
}

}  // namespace lockstep
