#pragma once

#include <vector>

#include "check/linear/model.hpp"
#include "check/linear/slots.hpp"
#include "check/linear/spending.hpp"

namespace lockstep::inline check::linear {

// All that the future needs to know of one order of the operations so far.
template <std::size_t Words>
struct Prefix {
  Slots<Words> owed;    // in flight, and must still be placed
  Slots<Words> usable;  // in flight, and may still change the state
  State state = initial_state;
  Spending spent;          // beyond what all the prefixes of the search have spent
  std::int32_t cost = 0;   // of the spares, to rank prefixes by
  std::int32_t next = -1;  // in its pool's bucket
  bool idle = false;       // its last action was for nothing unless the next depends on it
  bool outdone = false;

  // Spares aside, whatever can follow the other in the same state can follow this.
  [[nodiscard]] bool covers(const Prefix& other) const {
    return owed.within(other.owed) && other.usable.within(usable);
  }
};

// How the use of spares is counted. The last two allow more than is true, so they can only refute.
enum class Counting : std::uint8_t {
  exact,
  merged,  // prefixes that differ in their spares alone become one, which has spent what both have
  none,    // a spare can be used again and again
};

// How much a sweep keeps. Within these bounds it is exhaustive.
struct Breadth {
  std::size_t prefixes = 0;
  std::size_t variants = 1;  // of prefixes that differ in their spares alone
  std::size_t spares_in_a_row = std::numeric_limits<std::size_t>::max();
  Counting counting = Counting::exact;
  bool thrifty = false;  // spares are tried only when nothing else works
};

// Prefixes of which none outdoes another, in the order in which they came.
template <std::size_t Words>
class Pool {
 public:
  void clear() {
    prefixes_.clear();
    buckets_.fill(-1);
  }
  [[nodiscard]] std::size_t size() const { return prefixes_.size(); }
  // Those that are outdone keep their places.
  [[nodiscard]] const std::vector<Prefix<Words>>& all() const { return prefixes_; }

  // False if a prefix had to go that nothing outdoes.
  bool add(Prefix<Words> added, const Breadth& breadth, Ledger& ledger) {
    std::int32_t& first = buckets_[static_cast<std::size_t>(added.state) % buckets_.size()];
    std::size_t variants = 0;
    Prefix<Words>* costliest = nullptr;
    for (std::int32_t* link = &first; *link >= 0;) {
      Prefix<Words>& old = prefixes_[static_cast<std::size_t>(*link)];
      const bool covered = old.state == added.state && old.covers(added);
      const bool covers = old.state == added.state && added.covers(old);
      if (covered && ledger.within(old.spent, added.spent)) return true;
      if (covered && covers && breadth.counting == Counting::merged)
        added.spent = ledger.common(added.spent, old.spent);
      if (covers && ledger.within(added.spent, old.spent)) {
        added.idle = added.idle && old.idle;
        old.outdone = true;
      }
      if (old.outdone) {
        *link = old.next;
        continue;
      }
      if (covered) {
        ++variants;
        if (covers && (costliest == nullptr || old.cost > costliest->cost)) costliest = &old;
      }
      link = &old.next;
    }
    const bool crowded =
        breadth.counting == Counting::exact && costliest != nullptr && variants >= breadth.variants;
    if (crowded && costliest->cost <= added.cost) return false;
    if (crowded) costliest->outdone = true;
    added.next = first;
    first = static_cast<std::int32_t>(prefixes_.size());
    prefixes_.push_back(added);
    return !crowded;
  }

 private:
  std::vector<Prefix<Words>> prefixes_;
  std::array<std::int32_t, Words == 1 ? 32 : 256> buckets_{};  // by state
};

}  // namespace lockstep::inline check::linear
