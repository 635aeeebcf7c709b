// Module history: the events of a trial, their digest and their files. The history is all that passes from
// running to judging. Stored digests and files must stay valid: see fields.hpp before adding a field.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "history/rules.hpp"

namespace lockstep::inline history {

// A client, counted from 1. One that replaces a crashed client has a new number.
enum class Process : std::int32_t { harness = 0 };
// Unique in a trial, and rising in the order of invocation.
enum class CallId : std::int64_t {};
enum class FaultId : std::int64_t {};

// `fail` is a definite refusal. An `info` call may have taken effect, may do so later, or never.
enum class Outcome : std::uint8_t { ok, fail, info };
constexpr auto names_of(Outcome) { return name_list("ok", "fail", "info"); }

// Why a call is not plainly `ok` or refused.
enum class Cause : std::uint8_t {
  none,
  gave_up,     // `fail` with a reason: it claims nothing about availability
  server,      // the rest are `info`: an uncaught error reply,
  connection,  // a broken connection,
  timeout,
  raised,  // an error table of the recipe's own making,
  crash,
  cancel,
  stuck,  // or the call never ended, although the faults had
};
constexpr auto names_of(Cause) {
  return name_list("none", "gave-up", "server", "connection", "timeout", "raised", "crash", "cancel",
                   "stuck");
}

struct Item {
  Key key{};
  std::int64_t quantity = 1;
  bool operator==(const Item&) const = default;
};
using Items = boost::container::small_vector<Item, 2>;

// One JSON value in its compact form; empty if there is none.
struct JsonText {
  std::string text;
  bool operator==(const JsonText&) const = default;
};

// Subjects are positive and never reused in a trial, except by the calls of one hold, and by a call that is
// sent again or undone.
struct Call {
  CallId id{};
  Op op{};
  bool probe = false;  // made by a probe of the recovery phase
  Items items;
  std::int64_t subject = 0;              // the token, order, value or task that it is about
  std::array<std::int64_t, 2> values{};  // by the slots of its operation's fields
  bool warm_up = false;                  // checked like any other, but left out of the figures
  Duration late{};                       // in an open loop, how long after its planned start it was invoked
  std::optional<Duration> wait;          // of a call that may wait: its `wait_ms`
  JsonText arguments;                    // an object, of an operation that is declared in Lua
  bool operator==(const Call&) const = default;
};

// Recorded before the call sends anything. A client makes one call at a time.
struct Invoke {
  Call call;
  bool operator==(const Invoke&) const = default;
};

// The result of a call that returns a subject, when it is none that the harness handed out.
inline constexpr std::int64_t foreign_value = -1;

// Every Invoke gets one, a crashed or stuck call too.
struct Complete {
  Call call;
  Time started{};
  Outcome outcome{};
  Cause cause = Cause::none;
  // It left background tasks or undelivered requests behind. A Quiet follows, unless they outlast the trial.
  bool lingers = false;
  std::optional<std::int64_t> fence;
  std::optional<Duration> lease;      // counted from `started`; absent: the TTL
  std::optional<std::int64_t> value;  // absent: nil
  std::string detail;                 // the reason, the error, or what `verify` found, a finding a line
  Duration slowed{};                  // of a call with a `wait`: the time that `sim` added to its many steps
  JsonText answer;                    // of an operation that returns any value
  bool operator==(const Complete&) const = default;
};

// No command of a lingering call can run any more.
struct Quiet {
  static constexpr std::string_view note_name = "quiet";
  CallId call{};
  bool operator==(const Quiet&) const = default;
};

// The recipe reports that the lock is its own from now to `until`. It may do so before the acquire has
// returned or after the release began; only the part inside the hold counts.
struct Renewed {
  static constexpr std::string_view note_name = "extended";
  std::int64_t token = 0;
  Time until{};
  bool operator==(const Renewed&) const = default;
};

// The recipe reports that the lock is gone. The hold ends, and is still released.
struct Lost {
  static constexpr std::string_view note_name = "lost";
  std::int64_t token = 0;
  bool operator==(const Lost&) const = default;
};

// The client is dead. Its call in flight, if any, completes as `info` after this.
struct Crashed {
  static constexpr std::string_view note_name = "crash";
  bool operator==(const Crashed&) const = default;
};

// An event of the workload's own.
struct Note {
  const NoteSpec* spec = nullptr;
  std::array<std::int64_t, 5> values{};  // by the slots of its fields

  bool operator==(const Note&) const = default;
};

// The server answered a command, whether or not the reply then reached the client.
struct Exchange {
  static constexpr std::string_view note_name = "command";
  CallId call{};  // for a background task, the call that spawned it
  bool background = false;
  Time sent{};
  std::vector<std::string> words;
  std::string reply;  // as shown to people
  int node = 0;       // from 1, where there are several
  bool operator==(const Exchange&) const = default;
};

// A client took a published message from its connection.
struct Received {
  static constexpr std::string_view note_name = "message";
  CallId call{};
  std::string message;
  bool operator==(const Received&) const = default;
};

// The harness's database served a request, or the side effect happened, whether or not the client then heard
// of it.
struct StoreAccess {
  static constexpr std::string_view note_name = "store";
  enum class Kind : std::uint8_t { get, set, effect };

  CallId call{};  // for a background task, the call that spawned it
  bool background = false;
  Kind kind{};
  std::string key;                   // of an effect: the request's id
  std::optional<std::string> value;  // that was read or written; of an effect, its receipt
  bool operator==(const StoreAccess&) const = default;
};
constexpr auto names_of(StoreAccess::Kind) { return name_list("db.get", "db.set", "effect"); }

// An uncaught error ended a background task; or, with the cause `crash`, an adapter's whole process.
struct TaskFailed {
  static constexpr std::string_view note_name = "background-error";
  CallId call{};
  Cause cause{};
  std::string detail;
  bool operator==(const TaskFailed&) const = default;
};

// What checks must know of a kind of fault.
struct FaultEffects {
  bool costs_time : 1 = false;  // and nothing else
  bool harms_holders : 1 =
      false;  // from the server's side, it takes a lease away or keeps its holder from asking
  bool disconnects : 1 = false;   // after it, a library reconnects on a schedule of its own
  bool spares_calls : 1 = false;  // it disturbs no call
  bool skews_clock : 1 = false;   // for the rest of its client's life
  bool cancels_call : 1 = false;
  bool crashes_client : 1 = false;
  bool freezes_client : 1 = false;  // while it lasts, the client sends nothing
  bool cuts_connection : 1 = false;
  bool only_expires_keys : 1 = false;
  bool only_flushes_scripts : 1 = false;

  bool operator==(const FaultEffects&) const = default;
};

// The number under which a fault is recorded for another client in the same process.
constexpr FaultId share_of(FaultId fault, Process other) {
  return FaultId{number(fault) + (std::int64_t{number(other)} << 32U)};
}
// The same for a fault and all its shares.
constexpr std::uint32_t injection_of(FaultId fault) { return static_cast<std::uint32_t>(number(fault)); }
constexpr bool is_share(FaultId fault) { return number(fault) >> 32U != 0; }

// Recorded before the fault can have any effect. It hits the event's process; if that is the harness it
// hits `keys`, and with no keys everything. Every fault gets a FaultEnd, except one that lasts the trial.
struct FaultStart {
  FaultId id{};
  std::string name;
  std::vector<Key> keys;
  std::string detail;
  FaultEffects effects;  // not in files: whoever reads one looks the name up

  bool operator==(const FaultStart&) const = default;
};

struct FaultEnd {
  FaultId id{};
  bool missed = false;  // its target was gone, so nothing happened
  bool operator==(const FaultEnd&) const = default;
};

// In real time only: the machine kept the harness or the server from running, from `since` to now.
struct Stall {
  static constexpr std::string_view note_name = "stall";
  Time since{};
  bool operator==(const Stall&) const = default;
};

enum class Phase : std::uint8_t {
  recovery,  // no fault starts from here on
  settled,   // nothing is in flight, and the workload has had its last look; a new round may follow
};
constexpr auto names_of(Phase) { return name_list("calm", "settled"); }

struct PhaseChange {
  static constexpr std::string_view note_name = "phase";
  Phase phase{};
  bool operator==(const PhaseChange&) const = default;
};

// A client of the recovery phase tried these keys, from `since` to now, until it was served or time ran out.
struct Probed {
  static constexpr std::string_view note_name = "probe";
  std::vector<Key> keys;
  Time since{};
  bool served = false;
  bool operator==(const Probed&) const = default;
};

// In real time only: the harness's running totals, where the measured stretch begins and where it ends.
struct Reading {
  static constexpr std::string_view note_name = "reading";
  std::int64_t offered = 0;  // iterations that an open loop has planned
  std::int64_t dropped = 0;  // those among them that waited too long for a client
  Duration harness_busy{};   // how long the harness's event loop has had work
  std::optional<Duration> server_cpu;
  bool operator==(const Reading&) const = default;
};

// The user stopped the load before its time.
struct Interruption {
  static constexpr std::string_view note_name = "interrupted";
  bool operator==(const Interruption&) const = default;
};

// Why the trial proves nothing, unless it shows a violation.
struct Doubt {
  static constexpr std::string_view note_name = "doubt";
  std::string reason;
  bool voids_checks = false;  // not even a violation can be trusted

  bool operator==(const Doubt&) const = default;
};

// Events come in the order in which they happened, which also breaks ties of time. A kind with a `note_name`
// is written as a line of the type "note", with that name as its `f`.
struct Event {
  using Body = std::variant<Invoke, Complete, Quiet, Renewed, Lost, Crashed, Note, Exchange, Received,
                            TaskFailed, FaultStart, FaultEnd, Stall, PhaseChange, Probed, Reading,
                            Interruption, Doubt, StoreAccess>;
  Time time{};
  Process process{};
  Body body;

  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&body);
  }
  bool operator==(const Event&) const = default;
};

std::vector<Key> keys_of(const Call& call);

// For OpSpec::label.
inline std::string label_with_subject(const Call& call) {
  return call.op->name + (" " + subject_text(call.op, call.subject));
}

// For Argument::value.
namespace argument {
Argument::Value subject(const Call& call, const Rules& rules);
Argument::Value quantity(const Call& call, const Rules& rules);  // of the first item
template <const auto& parameter>
Argument::Value of(const Call& /*call*/, const Rules& rules) {
  if constexpr (std::is_same_v<decltype(rules[parameter]), Duration>) {
    return whole_ms(rules[parameter]);
  } else {
    return std::int64_t{rules[parameter]};
  }
}
}  // namespace argument

// Folds every field of the event into a trial's hash, the same way on every machine.
std::uint64_t hash_event(std::uint64_t state, const Event& event);

// The command, named in capitals, sets a connection up or looks the servers over, and touches no data.
// No fault is injected at it, and no witness lists it.
inline bool is_housekeeping(std::string_view name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"ASKING", "AUTH", "CLIENT", "CLUSTER", "COMMAND", "ECHO", "HELLO", "INFO", "PING", "QUIT", "READONLY",
       "READWRITE", "RESET", "ROLE", "SELECT", "SENTINEL"});
  return std::ranges::find(names, name) != names.end();
}

}  // namespace lockstep::inline history
