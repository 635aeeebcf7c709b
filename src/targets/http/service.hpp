// This module runs a service as a Target: several instances of a command, each behind its own proxy to Redis,
// and a request from a template for each call. It knows no workload.
#pragma once

#include "targets/http/lock_watch.hpp"
#include "targets/process/process_target.hpp"
#include "workload/service_spec.hpp"

namespace lockstep::service {

class Service final : public adapter::ProcessTarget {
 public:
  // In `live` it returns when the instances are ready, so begin the world's trial anew after it. In `sim`
  // they start when the first client is made.
  Service(World& world, adapter::InitOptions init_options, std::optional<adapter::Simulation> simulation);
  ~Service() override { end_background_tasks(); }

  std::unique_ptr<Client> make_client(TrialContext& context, const ClientOptions& client_options) override;
  void observe(const Event& event) override;
  [[nodiscard]] std::vector<std::string> not_tested() const override;

  [[nodiscard]] const ServiceSpec& spec() const { return *pool_.init_options.service; }
  LockWatch& locks() { return locks_; }
  // From 0. One that is gone is started again.
  const std::shared_ptr<adapter::TargetProcess>& instance(int index);

 private:
  Task<> start_all();
  std::shared_ptr<adapter::TargetProcess> start_in_sim(int index, bool again);

  std::vector<std::shared_ptr<adapter::TargetProcess>> instances_;
  std::uint64_t seed_ = 0;
  int starts_ = 0;
  LockWatch locks_;
};

}  // namespace lockstep::service
