#pragma once

#include "targets/process/adapter_protocol.hpp"

namespace lockstep::adapter {

// A client whose calls an adapter's process makes.
class AdapterClient final : public ProcessClient {
 public:
  // `stand_in` makes the harness's calls that the adapter does not.
  AdapterClient(std::shared_ptr<TargetProcess> process, TrialContext& context,
                const ClientOptions& client_options, std::unique_ptr<Client> stand_in);

  Task<> await_start() override { return process_->await_start(); }
  Task<Complete> perform(Request request) override;
  void give_up() override;
  // Restarting would cost seconds, so it is for the adapter's `setup` to forget.
  void forget() override {}

  void crash() override { process_->kill(); }
  void cancel() override { protocol_of(*process_).cancel(*this); }
  void suspend() override { process_->suspend(); }
  void resume() override { process_->resume(); }
  [[nodiscard]] bool reconnects() const override { return true; }
  bool skew(Duration offset) override { return process_->skew(offset); }
  Gate& way_to(int node) override { return process_->ways[node]; }
  [[nodiscard]] std::vector<Process> process_peers() const override;

 private:
  Task<Complete> ask_adapter(Request request);
  void conclude(Complete& result, bool sent_commands);

  std::shared_ptr<TargetProcess> process_;
  TrialContext& context_;

  std::unique_ptr<Client> stand_in_;
};

}  // namespace lockstep::adapter
