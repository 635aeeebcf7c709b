#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "check/linear/model.hpp"
#include "history/event.hpp"

namespace lockstep::inline check::linear {

// Written values are positive.
inline constexpr std::int64_t nil_value = 0;

enum class Access : std::uint8_t { start, read, write, cas };
constexpr auto names_of(Access) { return name_list("start", "read", "write", "cas"); }

// A call on a register. The default one stands for the register's start as nil.
struct RegisterCall {
  CallId id{};
  Process process{};
  Time started{};
  Access op = Access::start;
  std::int64_t value = nil_value;  // written, or read
  std::int64_t expected = nil_value;
  Tick start = -1;
  Tick end = 0;  // it took effect before this, if at all
};

// Why a call fits no order.
struct Misfit {
  enum class Kind : std::uint8_t {
    absent,    // the register cannot have held `value`
    refused,   // calls[0] wrote `value`, but failed
    forked,    // calls[0] and calls[1] both replaced `value`
    reversed,  // calls[0] must follow calls[1], but ended before that began
    crossed,   // calls[0] ended before calls[1] began, and calls[2] before calls[3]; 0 and 3 share a chain
  };
  Kind kind{};
  std::int64_t value = nil_value;
  std::vector<RegisterCall> calls;
  std::vector<std::int64_t> possible;  // the latest values that a read in its place could have returned
};

// Decides, call by call and without a search, whether one register whose values are unique is linearizable.
//
// A value, its readers, the cas that replaced it, that one's readers and so on form a chain. In any
// linearization a chain is contiguous and in that order. Its zone lies between the first end and the last
// start among its calls. An order exists if and only if each chain agrees with real time, and no two chains
// each have to come before the other: Gibbons and Korach's zone test, with chains in place of single values.
// A write whose outcome is open joins only once its value is seen, since leaving it out can do no harm until
// then.
class RegisterOrder {
 public:
  // It starts to forget when it holds more than `remembered` values, which make for better explanations.
  explicit RegisterOrder(std::size_t remembered);

  // False if the call writes a value that is already in use.
  [[nodiscard]] bool begin(const RegisterCall& call);
  // The call in flight, as it began. One of the next three must follow.
  RegisterCall take(CallId id);

  // After a misfit, the call's value counts as one that may have been written afresh.
  std::optional<Misfit> succeeded(const RegisterCall& call);
  std::optional<Misfit> failed(const RegisterCall& call);
  // A write or cas of unknown outcome cannot take effect after `end`.
  void closed(std::int64_t value, Tick end);

 private:
  struct Zone {
    RegisterCall first_to_end;
    RegisterCall last_to_start;

    // The chain surely occupies the register from the one to the other.
    [[nodiscard]] bool spans() const { return first_to_end.end < last_to_start.start; }
  };
  struct Replacement {
    RegisterCall cas;
    RegisterCall proof;  // the first call to end of those that come later in the chain
  };
  struct Version {
    RegisterCall writer;
    bool refused = false;
    std::shared_ptr<Zone> chain;  // null until it is known to have been written
    std::optional<Replacement> replaced;

    // It is the first nil, or stands in for whatever a misfit saw.
    [[nodiscard]] bool is_assumed() const { return writer.start < 0; }
  };
  // The versions that a call proves written, oldest first, and the written one, if any, that they follow.
  struct Path {
    Version* base = nullptr;
    boost::container::small_vector<Version*, 2> unseen;
  };

  std::optional<Misfit> place(const RegisterCall& call);
  std::optional<Misfit> try_out(const RegisterCall& call, Path& path, Zone& zone);
  std::vector<std::int64_t> possible_values(RegisterCall call);
  std::optional<Misfit> trace(std::int64_t value, Path& path);
  static std::optional<Misfit> extend(Zone& zone, const Path& path, const RegisterCall& call);
  [[nodiscard]] const Zone* crossing(const Zone& zone, const Zone* own) const;
  void link(const Path& path, const std::shared_ptr<Zone>& chain, const RegisterCall& call);
  void index(const std::shared_ptr<Zone>& chain);
  void forget(Tick now);
  [[nodiscard]] bool is_gone(const Version& version, Tick horizon) const;
  Version* find(std::int64_t value);

  std::map<CallId, RegisterCall> in_flight_;
  std::unordered_map<std::int64_t, Version> versions_;
  // Zones that span, by their first end. They are disjoint.
  std::map<Tick, std::shared_ptr<Zone>> spans_;
  // The others, by their last start, less any that contains another: so their ends rise too.
  std::map<Tick, Zone> moments_;
  std::size_t remembered_;
  std::size_t forget_above_;
  int misfits_to_explain_ = 256;  // each costs a look at every value
};

}  // namespace lockstep::inline check::linear
