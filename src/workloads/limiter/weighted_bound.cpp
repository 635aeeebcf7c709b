#include <cmath>
#include <utility>

#include "check/party.hpp"
#include "check/per_key.hpp"
#include "check/words.hpp"
#include "workloads/limiter/contract.hpp"

namespace lockstep::inline workloads::limiter {
namespace {

struct WindowCount {
  Time start = -never;
  std::int64_t cost = 0;
  Violation parties{.since = never};

  void add(const Party& party, std::int64_t quantity) {
    constexpr std::size_t most_calls_shown = 32;
    cost += quantity;
    if (parties.calls.size() < most_calls_shown) parties.calls.push_back(party.call);
    parties.since = std::min(parties.since, party.started);
    add_process(parties, party.process);
  }
};

// Counts only the calls that surely ran inside one aligned window. The last of them to run saw at least those
// counts, and the older one with at least the share that it has now.
class WeightedBound final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    const auto* done = event.as<Complete>();
    if (done == nullptr || done->call.op != ops::allow || done->outcome != Outcome::ok) return;
    if (is_oversized(rules_, done->call)) {
      context_.report(oversized_admission(rules_, event, *done));
      return;
    }
    const Time start = aligned_window_start(context_.header, done->started - clock_error(rules_));
    const Duration left = start + rules_[window] - (event.time + clock_error(rules_));
    if (left <= Duration::zero()) return;
    counted_ = true;

    const Item item = done->call.items.front();
    auto& [older, current] = counters_[item.key];
    if (current.start != start) {
      older = current.start + rules_[window] == start ? std::move(current) : WindowCount();
      current = {.start = start};
    }
    current.add(Party::of(event, *done), item.quantity);
    const double share = std::chrono::duration<double>(left) / rules_[window];
    const auto carried = static_cast<std::int64_t>(std::floor(share * static_cast<double>(older.cost)));
    if (carried + current.cost > rules_[limit]) report(item.key, carried, event.time);
  }

  Conclusion finish() override {
    if (2 * clock_error(rules_) >= rules_[window]) return clock_too_coarse(rules_);
    return counted_ ? Conclusion::held() : Conclusion::no_evidence("no call was admitted");
  }

 private:
  // The key starts afresh, so that no later violation rests on the calls of this one.
  void report(Key key, std::int64_t carried, Time now) {
    auto [older, current] = std::exchange(counters_[key], {});
    Violation violation = std::move(current.parties);
    if (carried > 0) {
      violation.since = older.parties.since;
      std::ranges::copy(older.parties.calls, std::back_inserter(violation.calls));
      std::ranges::copy(older.parties.processes, std::back_inserter(violation.processes));
    }
    violation.at = now;
    violation.keys = {key};
    violation.excess = carried + current.cost - rules_[limit];
    violation.summary = fmt::format(
        "{} admitted {} in the window from {} by {}, when {} of the {} from the window before still counted. "
        "That is more than {} allows.",
        keys_text(rules_, {key}), current.cost, show_time(std::max(current.start, Time())), show_time(now),
        carried, older.cost, contract_text(rules_));
    context_.report(without_repeats(std::move(violation)));
  }

  PerKey<std::pair<WindowCount, WindowCount>> counters_{rules_};
  bool counted_ = false;
};

}  // namespace

std::unique_ptr<Check> weighted_bound(CheckContext context) { return make_check<WeightedBound>(context); }

}  // namespace lockstep::inline workloads::limiter
