// Clients acquire keys, work under them and release them. While they hold a key, they add one to a counter
// that lives in the harness, as a database would live outside Redis.
#pragma once

#include "check/picture.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline workloads::lock {

namespace ops {
// Their items are the hold's keys, and their subject is its token, which nested acquires share.
extern const OpSpec acquire, extend, release;
}  // namespace ops

extern const Schema schema;

inline constexpr Parameter<int> permits{0, "permits", 1};
inline constexpr Parameter<bool> joint{1, "joint"};
inline constexpr Parameter<bool> reentrant{2, "reentrant"};
inline constexpr Parameter<bool> waits{3, "waits"};              // it honours `wait_ms`
inline constexpr Parameter<bool> renews{4, "renews"};            // slow work must not cost the lock
inline constexpr Parameter<bool> short_waits{5, "short_waits"};  // some acquires get a far shorter wait
inline constexpr Parameter<bool> shared{6, "shared"};            // a read-write lock
inline constexpr Parameter<bool> election{7, "election"};  // clients campaign, and the holder is the leader
inline constexpr Parameter<Duration> elect_within{8, "elect_within"};  // 0: see election_bound()

// The value of a call. Only a shared lock has readers and writers.
enum class Access : std::uint8_t { exclusive, read, write };
constexpr auto names_of(Access) { return name_list("exclusive", "read", "write"); }
// Of a Call, or a LockAttempt.
Access access_of(const auto& call) { return static_cast<Access>(call.values[0]); }
inline void set_access(Call& call, Access access) { call.values[0] = static_cast<std::int64_t>(access); }
bool is_reader(const auto& call) { return access_of(call) == Access::read; }
bool is_writer(const auto& call) { return access_of(call) == Access::write; }

// How long a waiter may take to act. The news of a release travels, and so do an attempt that just missed it
// and the one that wins.
inline Duration reaction_time(const Rules& rules) {
  return rules.grant_within + (3 * rules.round_trip) + clock_slack;
}

// How long a key may be without a leader. By default that is one lease for a dead leader's key to expire, and
// one for a candidate to notice.
inline Duration election_bound(const Rules& rules) {
  return rules[elect_within] > Duration::zero() ? rules[elect_within] : 2 * rules.time_scale();
}

// How long a candidate campaigns in one iteration: long enough for a back-off to outgrow the bound.
inline Duration campaign_length(const Rules& rules) {
  return std::min<Duration>(4 * std::max(election_bound(rules), 2 * rules.time_scale()),
                            std::chrono::hours(48));
}

// A holder reads or writes the counter that a key guards. Counters start at 0, and a holder writes what it
// read plus one. The counter refuses a fence below the highest that it has seen.
struct CounterAccess {
  std::int64_t token = 0;
  Key key{};
  bool write = false;
  bool accepted = true;
  std::int64_t value = 0;

  static const NoteSpec spec;
  static std::optional<CounterAccess> of(const Event& event) {
    const auto* note = event.as<Note>();
    if (note == nullptr || note->spec != &spec) return std::nullopt;
    const auto [token, key, write, accepted, value] = note->values;
    return CounterAccess{token, static_cast<Key>(key), write != 0, accepted != 0, value};
  }
  [[nodiscard]] Note note() const {
    return {&spec, {token, number(key), write ? 1 : 0, accepted ? 1 : 0, value}};
  }
};

// Shows when the violation's spans of that kind were more than the permits.
void draw_overlaps(const Scene& scene, Span::Kind kind, Picture& picture);

// Each is defined in the file of its name, and the first two in exclusion.cpp.
CheckKind lease_exclusion();
CheckKind mutual_exclusion();
CheckKind no_lost_update();
CheckKind fence_order();
CheckKind prompt_grant();
CheckKind wait_time();
CheckKind no_lost_hold();
CheckKind no_starvation();
CheckKind new_leader();
CheckKind steps_down();
std::string usual_fix(const Symptoms& seen);
std::optional<WarningSign> equal_releases(std::span<const Event> events);
std::unique_ptr<Driver> make_driver(ClientPool& pool);
std::unique_ptr<Check> make_no_false_refusal(CheckContext context);

}  // namespace lockstep::inline workloads::lock
