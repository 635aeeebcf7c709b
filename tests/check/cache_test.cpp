#include <fmt/format.h>

#include "store_history.hpp"

namespace lockstep::testing::orders {
namespace {

constexpr Duration cache_ttl = 20ms;

WrittenHistory cache_history(Duration stale_for = 0ms) {
  Rules rules{.schema = find_workload("cache")->schema, .keys = {"a"}, .ttl = cache_ttl};
  rules.parameters.slots.at(
      std::ranges::find(rules.schema->parameters, "stale_for", &ParameterSpec::name)->slot) = stale_for;
  return WrittenHistory(rules);
}

Call cache_call(std::int64_t written = 0) {
  return {.op = *find_workload("cache")->schema->find_op(written == 0 ? "read" : "write"),
          .items = {Item{}},
          .subject = written,
          .arguments = {written == 0 ? "" : fmt::format(R"({{"value":"{}"}})", written)}};
}

Complete cached(std::int64_t value) {
  return {.value = value, .answer = {value == 0 ? "" : fmt::format(R"("{}")", value)}};
}

struct LaggingCache {
  Dice& dice;
  bool shows_database;
  int one_refresh_in;
  std::int64_t values = 0;
  std::int64_t row = 0;
  std::int64_t entry = 0;

  Call next() { return cache_call(dice.one_in(3) ? ++values : 0); }
  std::optional<StoreAccess> access(const Call& call) {
    if (call.subject == 0) return std::nullopt;
    row = call.subject;
    if (!shows_database) return std::nullopt;
    return StoreAccess{.kind = StoreAccess::Kind::set, .key = "a", .value = std::to_string(row)};
  }
  Complete answer(const Call& call) {
    if (dice.one_in(one_refresh_in)) entry = row;
    return call.subject == 0 ? cached(entry) : Complete();
  }
};

// The manual's rule, for every read against every write.
class StaleReads {
 public:
  StaleReads(const WrittenHistory& history, const std::vector<StoreCall>& calls, Duration stale_for)
      : history_(history), calls_(calls), stale_for_(stale_for) {}

  [[nodiscard]] std::size_t count() const {
    return std::ranges::count_if(calls_, [&](const StoreCall& read) {
      return read.done.value && std::ranges::any_of(calls_, [&](const StoreCall& write) {
               return write.done.call.subject != 0 && must_see(read, write) &&
                      is_older(*read.done.value, write);
             });
    });
  }

 private:
  [[nodiscard]] Time time_of(std::size_t event) const { return history_.events[event].time; }

  [[nodiscard]] bool must_see(const StoreCall& read, const StoreCall& write) const {
    if (write.done.outcome == Outcome::ok) {
      return stale_for_ == 0ms ? write.end < read.start
                               : time_of(write.end) + stale_for_ + clock_slack <= time_of(read.start);
    }
    if (write.accesses.empty()) return false;
    return std::ranges::all_of(calls_, [&](const StoreCall& other) {
      return other.start > write.accesses[0] ||
             time_of(other.quiet) + std::max(cache_ttl, stale_for_) + clock_slack <= time_of(read.start);
    });
  }

  [[nodiscard]] bool is_older(std::int64_t value, const StoreCall& write) const {
    if (value == 0) return true;
    const StoreCall& source =
        *std::ranges::find(calls_, value, [](const StoreCall& call) { return call.done.call.subject; });
    return (source.accesses.empty() ? source.quiet : source.accesses[0]) <
           (write.accesses.empty() ? write.start : write.accesses[0]);
  }

  const WrittenHistory& history_;
  const std::vector<StoreCall>& calls_;
  Duration stale_for_;
};

TEST(NoStaleRead, FindsTheReadsThatItsDefinitionDoes) {
  Verdicts verdicts;
  check_property(600, [&] {
    Dice dice(drawn_seed());
    const Duration stale_for = dice.one_of(std::array<Duration, 4>{0ms, 0ms, 6ms, 30ms});
    WrittenHistory history = cache_history(stale_for);
    LaggingCache service{dice, !dice.one_in(3), 1 + dice.below(8)};
    // The long ones make it forget writes.
    const auto calls = play_with_store(history, dice, service, dice.one_in(40) ? 400 : 4 + dice.below(20));
    const Judged judged = history.judge("no-stale-read");
    verdicts.count(judged);
    RC_ASSERT(judged.violations.size() == StaleReads(history, calls, stale_for).count());
  });
  verdicts.expect_plenty_of_both();
}

TEST(NoStaleRead, TheTtlBoundsAWriteOfUnknownOutcome) {
  WrittenHistory history = cache_history();
  history.invoke(0, 1, cache_call(1)).ok(1, 1).invoke(2, 1, cache_call(2));
  history.add(3, 1, StoreAccess{CallId{2}, false, StoreAccess::Kind::set, "a", "2"}).info(4, 1);
  history.invoke(25, 2, cache_call()).ok(26, 2, cached(1));
  EXPECT_EQ(history.judge("no-stale-read").result, Result::held);
  const Judged judged = history.invoke(26, 2, cache_call()).ok(27, 2, cached(1)).judge("no-stale-read");
  EXPECT_EQ(sorted_numbers(judged.violations.at(0).calls), (std::vector{1, 2, 4}));
}

TEST(NoStaleRead, AValueThatNobodyWroteIsAViolation) {
  EXPECT_EQ(cache_history().invoke(0, 1, cache_call()).ok(1, 1, cached(7)).judge("no-stale-read").result,
            Result::violated);
}

}  // namespace
}  // namespace lockstep::testing::orders
