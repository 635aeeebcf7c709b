#pragma once

#include <functional>
#include <memory>

#include <boost/core/noncopyable.hpp>

#include "base/template.hpp"
#include "runtime/core/trial_context.hpp"
#include "workload/traits.hpp"

namespace lockstep::inline workload {

// What a client is told once, beyond the trial's Rules.
struct ClientOptions {
  Process process{};
  std::uint64_t seed = 0;  // of its random numbers
  const Option& options;
  const std::string& prefix;

  int slot = 0;  // from 1, which a crashed client's replacement inherits; 0: no contender
  int nodes = 1;
};

// A call that `verify` is shown.
struct PastCall {
  Process process{};
  Time ended{};
  Complete result;
};

struct Request {
  Call call;
  Label label;                                  // of its first command
  bool fault_free = false;                      // no fault hits it, and nothing slows it
  const std::vector<PastCall>* past = nullptr;  // for `verify`
};

// Turns calls into traffic.
class Client : public Actor {
 public:
  using Actor::Actor;

  // Returns when the code under test can take calls.
  virtual Task<> await_start() { co_return; }
  // Records the call's invocation and completion. One call at a time.
  virtual Task<Complete> perform(Request request) = 0;
  // Ends the call in flight, if any, as stuck.
  virtual void give_up() = 0;
  // Between calls: ends its tasks and starts the code under test afresh, which then needs `setup` again.
  virtual void forget() = 0;

  // The latest hold that the code under test reported lost.
  std::int64_t lost_token = 0;
  std::int64_t round = 0;  // to which its memory belongs
  // Is shown each note that the code under test reports, which may be waiting for a call of `reply`.
  std::function<void(const Note&, std::function<void()> reply)> on_report;
};

// The code under test, in either world. One thread uses it.
class Target : boost::noncopyable {
 public:
  virtual ~Target() = default;

  [[nodiscard]] virtual const RecipeTraits& traits() const = 0;
  virtual std::unique_ptr<Client> make_client(TrialContext& context, const ClientOptions& client_options) = 0;

  // For the commands of [verify]: its scratch folder as `dir` if it has one, and the ports of its servers.
  [[nodiscard]] virtual Placeholders placeholders() const { return {}; }

  // Is shown each event of the trial.
  virtual void observe(const Event& /*event*/) {}
  // Whether that fault is not to be injected now, since it would cost more than it could show.
  [[nodiscard]] virtual bool spares(const Question& /*question*/) const { return false; }
  // After the trial: why it proves nothing, and what else the report should say.
  [[nodiscard]] virtual std::optional<Doubt> doubt() const { return std::nullopt; }
  [[nodiscard]] virtual std::optional<std::string> note() const { return std::nullopt; }
  // In `live`: what only the trial has shown to be left untested.
  [[nodiscard]] virtual std::vector<std::string> not_tested() const { return {}; }
};

}  // namespace lockstep::inline workload
