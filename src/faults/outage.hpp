#pragma once

#include <boost/core/noncopyable.hpp>

#include "faults/injection.hpp"
#include "runtime/core/fleet.hpp"

namespace lockstep::inline faults {

// GCC 12 miscompiles a braced list inside a co_await expression, which this spares.
template <typename... Text>
redis::Command words(const Text&... text) {
  return {std::string(text)...};
}

// One fault's hold on some servers, from before it does harm until they are healthy again. Nodes that know of
// each other get one fault at a time, since recovery from one fault needs the others to answer.
class Outage : boost::noncopyable {
 public:
  using Damage = Task<> (*)(Outage*);

  // Runs the damage, unless the servers are taken. Only a selector's `nth`, and in real time its first
  // injection, wait for them.
  static Task<> inflict(Injection injection, Damage damage);
  // The same, for FaultKind::inject.
  template <Damage damage>
  static Task<> of(Injection injection) {
    return inflict(std::move(injection), damage);
  }

  Outage(const Injection& its_injection, std::vector<int> its_victims);
  ~Outage();

  // The selector's `how`, or the fault's first way.
  [[nodiscard]] std::string_view way() const;
  [[nodiscard]] std::string victims_text() const { return fleet.names(victims); }
  // The first key of the call under way, or else of the workload.
  [[nodiscard]] const std::string& key() const;

  // Records the fault. Its end is recorded when the damage returns.
  void begin(std::string detail);
  void silence(int node);
  // The client that was hit waits at its point until this, or until the first `last`.
  void release_client() { held_.reset(); }
  // Keeps the fault in effect for that long, or until the recovery phase.
  Task<> last(Duration duration);
  // The servers went back to what they held at this time.
  void note_rollback(Time to) { rolled_back_to_ = to; }
  Task<redis::Reply> demand(int node, const auto&... text) { return fleet.demand(words(text...), node); }

  const Injection& injection;
  TrialContext& context;
  Fleet& fleet;
  const std::vector<int> victims;

 private:
  void end_silence();
  Task<> end();

  std::vector<int> taken_;
  GateGuard outage_;
  std::optional<GateGuard> held_;
  std::optional<Time> rolled_back_to_;
  bool begun_ = false;
};

// The selector's nodes. Without any: among independent nodes the command's, or else one that the chooser
// picks; and otherwise the primary that has the call's key.
std::vector<int> victims_of(const Injection& injection);

}  // namespace lockstep::inline faults
