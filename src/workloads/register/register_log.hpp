#pragma once

#include "check/linear/budget.hpp"
#include "check/linear/register_order.hpp"
#include "workloads/register/register.hpp"

namespace lockstep::inline workloads::cas_register {

// A trial's calls on registers, kept in case a value repeats and their order has to be searched for.
class RegisterLog {
 public:
  // If no value has repeated by then, it lets go of the calls, so that a soak's memory stays bounded.
  static constexpr std::size_t calls_to_repeat = 4096;
  static constexpr std::size_t most_calls = 4'000'000;

  struct Finding {
    Key key{};
    linear::RegisterCall call;
    Time at{};
    std::vector<linear::RegisterCall> around;  // the changes in flight, and the last before them
    std::vector<std::int64_t> possible;
  };
  struct Verdict {
    std::vector<Finding> findings;  // a key's first
    std::string gap;                // why calls are left unjudged, if any are
  };

  void begin(Key key, const linear::RegisterCall& call);
  // It can take no effect from here on. `seen` is what a read returned.
  void closed(CallId id, linear::Tick end, Time at, Outcome outcome = Outcome::info, std::int64_t seen = 0);
  void value_repeated() { repeats_ = true; }
  // A search would only find this key's violation again.
  void reported(Key key);

  [[nodiscard]] bool repeats() const { return repeats_; }
  [[nodiscard]] Verdict search() const;

 private:
  struct Entry {
    linear::RegisterCall call;
    Time ended{};
    Key key{};
    Outcome outcome = Outcome::info;
  };

  static void search_key(const std::vector<const Entry*>& entries, linear::Budget& budget, Verdict& verdict);

  std::vector<Entry> entries_;
  std::vector<Key> reported_;
  bool repeats_ = false;
  bool dropped_ = false;
};

}  // namespace lockstep::inline workloads::cas_register
