// This module runs the code under test in other processes, as a Target. Their commands pass through the
// harness, which assigns them to calls and injects faults. In `sim` the harness also controls the processes'
// clocks and threads.
#pragma once

#include <functional>

#include "targets/process/target_process.hpp"

namespace lockstep::adapter {

class DeclaredServer;
class ServerSet;
struct SimLaunch;

// What `sim` knows of an adapter or a service before a trial.
struct Simulation {
  RecipeTraits traits;
  std::function<SimLaunch(int identity)> start;
  bool proven = true;        // it has answered calls before, so a hang is no matter of its set-up
  bool one_process = false;  // for all clients, the harness's too
  std::shared_ptr<ScratchFolder> scratch;  // that its processes have been told of
};

// The processes of an adapter or a service, for one trial. What one does wrong is an InputError with the end
// of its log, whenever it shows.
class ProcessTarget : public Target {
 public:
  ~ProcessTarget() override;

  [[nodiscard]] const RecipeTraits& traits() const override { return pool_.traits; }
  [[nodiscard]] Placeholders placeholders() const override;

  void observe(const Event& event) override;
  // Each crash costs a start, and each delay in a transaction may hold up everybody.
  [[nodiscard]] bool spares(const Question& question) const override;
  // That it went round a proxy. Throws if a declared server has ended.
  [[nodiscard]] std::optional<Doubt> doubt() const override;
  // That processes ended by themselves.
  [[nodiscard]] std::optional<std::string> note() const override;

  // It has used declared servers, and only those.
  [[nodiscard]] bool works_without_redis() const;
  [[nodiscard]] Duration cpu_time_of_declared_servers() const;

 protected:
  // Without a simulation, in `live`.
  ProcessTarget(World& world, InitOptions init_options, std::optional<Simulation> simulation);

  // Before each client is made.
  void enter(TrialContext& context);
  // `seed` is of its first client. In `sim` it is the trial's next, unless it is given a launch.
  std::shared_ptr<TargetProcess> new_process(std::uint64_t seed);
  std::shared_ptr<TargetProcess> new_process(std::uint64_t seed, SimLaunch launch);
  // A client for the harness's operations that the target does not have; null if the workload has none.
  std::unique_ptr<Client> make_stand_in(TrialContext& context, const ClientOptions& client_options);
  // Whether the harness's client has to call the target at all.
  [[nodiscard]] bool needs_admin() const;
  // For the destructor of whoever has more that the background tasks use.
  void end_background_tasks() { background_.reset(); }

  std::unique_ptr<ServerSet> servers_;
  std::unique_ptr<proxy::BackgroundTasks> background_;
  ProcessPool pool_;
  std::optional<Simulation> simulation_;
  // All but the retired, which last as long as their clients.
  std::vector<std::shared_ptr<TargetProcess>> processes_;

 private:
  // What some processes did, as far as it shows whether they used the proxy.
  struct ProxyUse {
    void add(const TargetProcess& process);
    [[nodiscard]] bool bypassed() const { return one_bypassed || (served && !served_by_redis); }

    bool sent = false;
    bool answered = false;
    bool served = false;
    bool served_by_redis = false;
    bool one_bypassed = false;
  };

  Task<> watch_server(const DeclaredServer* server);
  [[nodiscard]] std::optional<Doubt> doubt_of_bypass() const;
  [[nodiscard]] bool stands_in() const;

  int crashes_ = 0;
  int waits_in_a_row_ = 0;  // faults that cost time, since a call last ended
  ProxyUse retired_;
  std::unique_ptr<Target> stand_in_;
};

}  // namespace lockstep::adapter
