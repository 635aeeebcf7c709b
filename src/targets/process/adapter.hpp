// This module runs a library in other processes as a Target. Calls and answers are lines of JSON that follow
// from each operation's OpSpec. The library's commands pass through the harness, which assigns them to calls
// and injects faults. In `sim` the harness also controls the processes' clocks and threads.
#pragma once

#include <functional>

#include "targets/process/init_options.hpp"
#include "workload/client.hpp"

namespace lockstep::adapter {

struct SimLaunch;

// What `sim` knows of an adapter before a trial.
struct Simulation {
  RecipeTraits traits;
  std::function<SimLaunch(int identity)> start;
  bool proven = true;        // it has answered calls before, so a hang is no matter of its set-up
  bool one_process = false;  // for all clients, the harness's too
};

// A library in any language, behind processes that speak the adapter protocol, for one trial. What a process
// does wrong is an InputError with the end of its log, whenever it shows.
class Adapter final : public Target {
 public:
  // In `live`. Returns when the processes for all clients are ready, so begin the world's trial anew after
  // it.
  Adapter(World& world, InitOptions init_options);
  // In `sim`, where each process starts when its first client is made.
  Adapter(World& world, InitOptions init_options, Simulation simulation);
  ~Adapter() override;

  [[nodiscard]] const RecipeTraits& traits() const override;
  std::unique_ptr<Client> make_client(TrialContext& context, const ClientOptions& client_options) override;

  void observe(const Event& event) override;
  // Each crash costs a start.
  [[nodiscard]] bool spares(const Question& question) const override;
  // That the adapter went round the proxy.
  [[nodiscard]] std::optional<Doubt> doubt() const override;
  // That processes ended by themselves.
  [[nodiscard]] std::optional<std::string> note() const override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep::adapter
