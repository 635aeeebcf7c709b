#pragma once

#include "faults/table.hpp"
#include "runtime/core/trial_context.hpp"

namespace lockstep::inline faults {

// One fault at one point: what its file needs in order to do the damage and to record it.
class Injection {
 public:
  // How many lengths of about a TTL or window `length` knows, and how many of the first outlast it.
  static constexpr int lengths = 10;
  static constexpr int long_lengths = 5;
  // After those comes one that outlasts the timeout, and from this one on two that last for many TTLs.
  static constexpr int first_very_long = lengths + 1;

  Injection(TrialContext& its_context, const FaultSpec& its_spec, const Point& point, FaultId id,
            int its_variant, std::int64_t& injected);

  // The scenario's duration; or, by variant, one close to a deadline: just past it, at it, just short of it.
  [[nodiscard]] Duration length() const;

  // Whether its spec has hit nothing yet in this trial.
  [[nodiscard]] bool first() const { return injected_ == 0; }

  // "before GET stock:0" or "after" it; empty if it is at no command.
  [[nodiscard]] std::string place(std::string_view opening = "") const;

  void begin(const std::string& detail) const;
  // For a fault on the server's side. No keys: it hits everybody.
  void begin_on(std::vector<Key> victims, std::string detail) const;
  void end(bool missed = false) const;
  // A whole fault, which keeps the gate closed for length(), or until the recovery phase.
  Task<> hold(Gate* gate, std::string detail) const;

  TrialContext& context;
  const FaultSpec& spec;
  Actor& actor;
  Site site;
  Label label;
  int variant;  // from 0
  std::shared_ptr<Gate> passage;
  std::shared_ptr<Connection> connection;
  int node;
  std::vector<Key> keys;            // of the call under way
  std::string command;              // its name and first key, at a request or a reply
  std::vector<Process> bystanders;  // whom `begin` records as hit along with the actor

 private:
  Actor::KeepAlive keep_alive_ = actor.keep_alive;
  FaultId id_;
  mutable bool shared_ = false;  // with the bystanders
  std::int64_t& injected_;       // counts the injections of this spec that hit something
};

}  // namespace lockstep::inline faults
