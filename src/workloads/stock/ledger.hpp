#pragma once

#include <limits>
#include <memory_resource>
#include <span>

#include "check/check.hpp"
#include "check/id_map.hpp"
#include "check/refusal_context.hpp"
#include "workloads/stock/stock.hpp"

// What the stock checks share. Whether a call counts is known only when it has ended, and an order may be
// sent again until its round is settled, so they judge a round at its end, with hindsight.
namespace lockstep::inline workloads::stock {

// An event's place in its round. Unlike times, no two are equal.
enum class Moment : std::int32_t { first = 0, never = std::numeric_limits<std::int32_t>::max() };

using Index = std::uint32_t;

// One call of deduct, transfer or refund. Until it completes it is unknown.
struct Attempt {
  CallId id{};
  Time started{};
  Time completed{};
  Index order = 0;  // in Round::orders
  Process process{};
  Outcome outcome = Outcome::info;
  Cause cause = Cause::none;
  bool refusal = false;
  Moment began{};
  Moment ended = Moment::never;
  Moment quiet = Moment::never;  // none of its commands runs later
};

// An order or a refund: it takes effect once at most, however often it is attempted.
struct Order {
  std::int64_t subject = 0;
  std::int64_t user = 0;
  std::span<const Item> changes;  // debits are negative
  std::optional<Index> buyer;     // in Round::buyers
  Op op{};
  Index first_attempt = 0;  // in Round::attempts

  // These leave out the attempts that failed.
  int attempts = 0;
  Moment possible = Moment::never;  // the first began
  Moment sure = Moment::never;      // the first was ok
  Moment quiet = Moment::first;     // the last fell quiet
  Index confirmed_by = 0;           // in Round::attempts

  [[nodiscard]] bool confirmed() const { return sure != Moment::never; }
  [[nodiscard]] bool unknown() const { return attempts > 0 && !confirmed(); }
  [[nodiscard]] std::int64_t change(Key key) const {
    std::int64_t sum = 0;
    for (const Item& item : changes) sum += item.key == key ? item.quantity : 0;
    return sum;
  }
};

// All that concerns one key or one user, as rising indices into the round.
struct Trail {
  std::span<Index> orders;
  std::span<Index> attempts;
  Index room = 0;  // that each needs at most
};

struct Buyer {
  std::int64_t user = 0;
  Trail trail;
};

// A fill or a final read that ended ok.
struct Count {
  CallId call{};
  Time started{};
  Time completed{};
  Moment began{};
  std::int64_t stock = 0;
};

struct Account {
  Key key{};
  Trail trail;
  std::optional<Count> fill;  // absent: the key cannot be judged
  std::optional<Count> final_read;
};

struct Round {
  std::vector<Attempt> attempts;  // in the order of invocation
  std::vector<Order> orders;
  std::vector<Account> accounts;  // by key
  std::vector<Buyer> buyers;      // kept only under a per-user limit

  [[nodiscard]] const Account& account(Key key) const { return accounts.at(static_cast<std::size_t>(key)); }
};

// Past either limit the rest of a round goes unjudged. The second keeps every sum within 64 bits.
inline constexpr std::size_t most_calls_in_a_round = 2'000'000;
inline constexpr std::int64_t most_units_in_a_round = std::int64_t{1} << 61U;

// Records each round, has it judged when it is settled or the trial ends, and forgets it.
class Ledger final : public CheckBase {
 public:
  // Reports a round's violations, and returns whether there was anything to judge.
  using Judge = bool (*)(const Round&, const CheckContext&);

  // `want_of_evidence` is a literal: the reason to give if there never was.
  Ledger(CheckContext context, Judge judge, std::string_view want_of_evidence)
      : CheckBase(context), judge_(judge), want_of_evidence_(want_of_evidence) {}

  void feed(const Event& event) override;
  Conclusion finish() override;

  // Has the first ledger among the checks keep the rounds for the others, and takes those off the list: they
  // must be fed no more.
  static void share(std::vector<Check*>& checks);

 private:
  void invoked(const Event& event, const Call& call);
  void completed(Time time, const Complete& complete);
  void counted(Time time, const Complete& complete);
  Index order_of(const Call& call);
  Index find_or_list(const Call& call, Index fresh);
  Account& account(Key key);
  bool has_room_for(const Call& call);
  void list_buyers();
  void lay_trails();
  void close_round();
  Moment tick() { return now_ = Moment{number(now_) + 1}; }

  Judge judge_;
  std::string_view want_of_evidence_;

  Ledger* leader_ = this;
  std::vector<Ledger*> followers_;

  std::pmr::monotonic_buffer_resource spans_;  // holds what the round's spans show
  Round round_;
  RefusalTest test_;
  // Orders by subject. Most come in rising order, and need no hashing.
  std::vector<std::pair<std::int64_t, Index>> rising_orders_;
  IdMap<std::int64_t, Index> other_orders_;
  IdMap<std::int64_t, Index> refunds_;
  IdMap<std::int64_t, Index> buyers_;  // by user
  IdMap<CallId, Index> running_;       // the attempts that are not yet quiet
  IdMap<CallId, Moment> counts_in_flight_;
  std::size_t counts_ = 0;
  std::int64_t units_ = 0;
  bool full_ = false;

  Moment now_ = Moment::first;
  bool judged_ = false;
  bool left_unjudged_ = false;
};

}  // namespace lockstep::inline workloads::stock
