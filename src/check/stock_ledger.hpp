#pragma once

#include <limits>
#include <map>
#include <unordered_map>

#include "check/check.hpp"

// What the stock checks share. Whether a call counts is known only when it has ended, and an order may be
// sent again until its wave is settled, so they judge a wave at its end, with hindsight.
namespace lockstep::stock {

// An event's place in the history. Unlike times, no two are equal.
enum class Moment : std::int64_t { first = 0, never = std::numeric_limits<std::int64_t>::max() };

// One call of deduct, transfer or refund. Until it completes it is unknown.
struct Attempt {
  CallId id{};
  std::size_t order = 0;  // in Wave::orders
  Process process{};
  Outcome outcome = Outcome::info;
  Cause cause = Cause::none;
  Time started{};
  Time completed{};
  Moment began{};
  Moment ended = Moment::never;
  Moment quiet = Moment::never;  // none of its commands runs later
};

// An order or a refund: it takes effect once at most, however often it is attempted.
struct Order {
  Op op{};
  std::int64_t subject = 0;
  std::int64_t user = 0;
  Items changes;  // debits are negative

  // These leave out the attempts that failed.
  int attempts = 0;
  Moment possible = Moment::never;  // the first began
  Moment sure = Moment::never;      // the first was ok
  Moment quiet = Moment::first;     // the last fell quiet
  std::size_t confirmed_by = 0;     // in Wave::attempts

  [[nodiscard]] bool confirmed() const { return sure != Moment::never; }
  [[nodiscard]] bool unknown() const { return attempts > 0 && !confirmed(); }
  [[nodiscard]] std::int64_t change(Key key) const;
};

// All that concerns one key or one user, as rising indices into the wave.
struct Trail {
  std::vector<std::size_t> orders;
  std::vector<std::size_t> attempts;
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

struct Wave {
  std::vector<Attempt> attempts;  // in the order of invocation
  std::vector<Order> orders;
  std::vector<Account> accounts;        // by key
  std::map<std::int64_t, Trail> users;  // kept only under a per-user limit

  [[nodiscard]] const Account& account(Key key) const { return accounts.at(static_cast<std::size_t>(key)); }
};

// Past either limit the rest of a wave goes unjudged. The second keeps every sum within 64 bits.
inline constexpr std::size_t most_calls_in_a_wave = 2'000'000;
inline constexpr std::int64_t most_units_in_a_wave = std::int64_t{1} << 61U;

// Records each wave, has it judged when it is settled or the trial ends, and forgets it.
class Ledger final : public Check {
 public:
  // Reports a wave's violations, and returns whether there was anything to judge.
  using Judge = bool (*)(const Wave&, const CheckContext&);

  // `want_of_evidence` is a literal: the reason to give if there never was.
  Ledger(CheckContext context, Judge judge, std::string_view want_of_evidence)
      : context_(context), judge_(judge), want_of_evidence_(want_of_evidence) {}

  void feed(const Event& event) override;
  Conclusion finish() override;

 private:
  void invoked(const Event& event, const Call& call);
  void completed(Time time, const Complete& complete);
  void counted(Time time, const Complete& complete);
  std::size_t order_of(const Call& call);
  Attempt* find_attempt(CallId id);
  Account& account(Key key);
  bool has_room_for(const Call& call);
  void close_wave();

  CheckContext context_;
  Judge judge_;
  std::string_view want_of_evidence_;

  Wave wave_;
  std::unordered_map<std::int64_t, std::size_t> orders_;  // by subject
  std::unordered_map<std::int64_t, std::size_t> refunds_;
  std::unordered_map<CallId, Moment> counts_in_flight_;
  std::int64_t units_ = 0;
  bool full_ = false;

  Moment now_ = Moment::first;
  bool judged_ = false;
  bool left_unjudged_ = false;
};

}  // namespace lockstep::stock
