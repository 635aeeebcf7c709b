#pragma once

#include <optional>

#include "check/lease/holds.hpp"
#include "check/picture.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {

// What lease-exclusion and mutual-exclusion share: at most `permits` holds of a key count at any moment,
// unless they are all readers. The two differ in when a hold counts.
class Exclusion : public Check, public Tracking<Holds>, private Holds::Listener {
 public:
  explicit Exclusion(CheckContext context);

  Holds& tracker() final { return holds_; }

  void feed(const Event& event) final;

 protected:
  struct Overlap {
    Key key{};
    Time at{};
    const Hold& newcomer;
    std::vector<const Hold*> rivals;  // `permits` of them, the earliest lease end first
  };

  // Must not turn false for a later `lease_end`, nor true for a later `now`.
  [[nodiscard]] virtual bool counts(Time lease_end, Time now) const = 0;
  [[nodiscard]] virtual std::string explain(const Overlap& overlap) const = 0;

  // "Clients 2 and 3 both held \"lock:0\"", to open a sentence.
  [[nodiscard]] std::string who_held(const Overlap& overlap) const;
  [[nodiscard]] const Rules& rules() const { return context_.header.rules; }
  [[nodiscard]] Conclusion conclude(const char* if_none_counted) const;

 private:
  struct Place {
    std::pair<Time, std::int64_t> rank;  // lease end, token
    const Hold* hold = nullptr;
  };
  struct Lock {
    boost::container::small_vector<Place, 1> holders;  // by rank
    std::optional<CallId> last_release;
    Time last_release_ended{};
  };

  void began(const Hold& hold, Time now) final;
  void lease_moved(const Hold& hold, Time former_end, Time now) final;
  void ended(const Hold& hold) final;

  void enter(const Hold& hold);
  void leave(const Hold& hold, Time lease_end);
  void judge(const Hold& newcomer, Time now);
  void report(const Overlap& overlap);

  CheckContext context_;
  Holds holds_;
  PerKey<Lock> locks_;
  bool any_counted_ = false;
  bool upgraded_ = false;  // only another program writes such a history
};

// Shows when the violation's spans of that kind were more than the permits.
void draw_overlaps(const Scene& scene, Span::Kind kind, Picture& picture);

}  // namespace lockstep::inline workloads::lock
