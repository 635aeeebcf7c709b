#pragma once

#include <map>

#include "targets/process/process_target.hpp"

namespace lockstep::adapter {

// A library in any language, behind processes that speak the adapter protocol. Calls and answers are lines of
// JSON that follow from each operation's OpSpec.
class Adapter final : public ProcessTarget {
 public:
  // In `live` it returns when the processes for all clients are ready, so begin the world's trial anew after
  // it. In `sim` each process starts when its first client is made.
  Adapter(World& world, InitOptions init_options, std::optional<Simulation> simulation);
  ~Adapter() override { end_background_tasks(); }

  std::unique_ptr<Client> make_client(TrialContext& context, const ClientOptions& client_options) override;

 private:
  const std::shared_ptr<TargetProcess>& process_of(int group, std::uint64_t seed = 0);
  Task<> start_all();

  std::map<int, std::shared_ptr<TargetProcess>> groups_;  // of slots
};

}  // namespace lockstep::adapter
