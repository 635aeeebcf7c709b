#include <cassert>
#include <cmath>

#include "base/time.hpp"
#include "scenario/written.hpp"

namespace lockstep::scenario {
namespace {

using namespace std::chrono_literals;

constexpr Duration default_duration = 5s;
constexpr int default_injections = 3;
constexpr Duration shortest_step = 1ms;
constexpr Duration longest_run = 30 * 24h;
constexpr std::size_t most_steps = 100;
constexpr std::int64_t most_iterations = 1'000'000'000;

double real_within(const Value& value, double least, double most) {
  const double real = value.real();
  if (std::isnan(real) || real < least || real > most)
    value.refuse("{} must be from {} to {}, not {}", value.path, least, most, real);
  return real;
}

// Its length is 0 if it gives none.
RateStep read_step(const Value& item) {
  if (item.is_table()) item.allow_only({"rate", "duration"});
  const Value* length = item.is_table() ? item.find("duration") : nullptr;
  return {real_within(item.is_table() ? item.needed("rate") : item, 0.001, 1e7),
          length == nullptr ? 0s : length->duration(shortest_step, longest_run)};
}

// Steps without a length share what the others leave of the duration.
void fit_steps(const Value& rate, const Value* duration, Settings& settings) {
  Duration given{};
  for (const RateStep& step : settings.rate) given += step.length;
  auto open = std::ranges::count(settings.rate, Duration(), &RateStep::length);
  if (open == 0 && duration == nullptr) settings.duration = given;
  if (given > longest_run) rate.refuse("the steps of rate may last at most {}", write_duration(longest_run));

  Duration left = settings.duration - given;
  if (open == 0 && duration != nullptr && left != 0s) {
    duration->refuse("duration is {}, but the steps of rate last {}; leave one of the two out",
                     write_duration(settings.duration), write_duration(given));
  }
  if (left < open * shortest_step) {
    rate.refuse("a duration of {} leaves no time for the steps of rate that have none of their own",
                write_duration(settings.duration));
  }
  for (RateStep& step : settings.rate) {
    if (step.length != 0s) continue;
    assert(open > 0);
    step.length = left / open--;
    left -= step.length;
  }
}

}  // namespace

void read_pacing(const Value& root, Settings& settings) {
  const bool live = settings.mode == Mode::live;
  const Value* duration = root.find("duration");
  settings.duration = duration == nullptr ? default_duration : duration->duration(shortest_step, longest_run);
  if (const Value* warmup = root.find("warmup")) settings.warmup = warmup->duration(0s, 24h);
  if (const Value* rate = root.find("rate")) {
    const Value::List items = rate->items();
    if (items.size() > most_steps) rate->refuse("rate may have at most {} steps", most_steps);
    for (const Value& item : items) settings.rate.push_back(read_step(item));
    if (live && !items.empty()) fit_steps(*rate, duration, settings);
  }
  if (const Value* least = root.find("min_iterations")) {
    settings.min_iterations = least->integer(0, most_iterations);
    const Value* rate = root.find("rate");
    if (live && settings.min_iterations > 0 && !settings.rate.empty()) {
      if (least->from_flag || !rate->from_flag)
        least->refuse(
            "rate and duration already fix the number of iterations; leave out min_iterations or rate");
      settings.min_iterations = 0;
    }
  }
  const Value* injections = root.find("min_injections");
  settings.min_injections =
      injections == nullptr ? default_injections : static_cast<int>(injections->integer(0, 1000));
  if (live) {
    settings.open_ended = duration == nullptr && settings.rate.empty();
    settings.duration += settings.warmup;
  } else {
    settings.rate.clear();
    settings.warmup = 0s;
    settings.min_iterations = settings.min_injections = 0;
  }
}

KeyChoice read_key_choice(const Value& table, std::int64_t keys) {
  using enum KeyChoice::Shape;
  const Value* shape = table.find("key_choice");
  KeyChoice choice{.shape = shape == nullptr ? uniform : shape->choice<KeyChoice::Shape>("key choice")};
  // A flag that picks another shape has no way to unset the file's keys.
  const auto detail = [&](std::string_view key, KeyChoice::Shape owner) -> const Value* {
    const Value* value = table.find(key);
    if (value == nullptr || choice.shape == owner) return value;
    if (shape != nullptr && shape->from_flag && !value->from_flag) return nullptr;
    value->refuse("{} needs key_choice = \"{}\"", key, name_of(owner));
  };
  const Value* exponent = detail("zipf_exponent", zipf);
  const Value* hot_keys = detail("hot_keys", hot);
  const Value* hot_share = detail("hot_share", hot);
  if (choice.shape == uniform) return choice;
  if (shape != nullptr && keys < 2)
    shape->refuse("key_choice = \"{}\" needs keys = 2 or more", name_of(choice.shape));
  if (choice.shape == zipf) {
    choice.exponent = exponent == nullptr ? 0.99 : real_within(*exponent, 0, 10);
  } else {
    choice.hot_keys = hot_keys == nullptr ? 1 : static_cast<int>(hot_keys->integer(1, keys - 1));
    choice.hot_share = hot_share == nullptr ? 0.9 : real_within(*hot_share, 0, 1);
  }
  return choice;
}

}  // namespace lockstep::scenario
