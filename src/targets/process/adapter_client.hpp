#pragma once

#include "targets/process/adapter_process.hpp"

namespace lockstep::adapter {

// A client whose calls an adapter's process makes.
class AdapterClient final : public Member {
 public:
  // `stand_in` makes the harness's calls that the adapter does not.
  AdapterClient(std::shared_ptr<Host> host, Stage& stage, const Briefing& briefing,
                std::unique_ptr<Client> stand_in);

  Task<> arrive() override { return host_->await_start(); }
  Task<Complete> perform(Request request) override;
  void give_up() override;
  // Restarting would cost seconds, so it is for the adapter's `setup` to forget.
  void forget() override {}

  void crash() override { host_->kill(); }
  void cancel() override { host_->cancel(*this); }
  void suspend() override { host_->suspend(); }
  void resume() override { host_->resume(); }
  [[nodiscard]] bool reconnects() const override { return true; }
  bool skew(Duration offset) override { return host_->skew(offset); }
  Gate& way_to(int node) override { return host_->ways[node]; }
  [[nodiscard]] std::vector<Process> housemates() const override;

 private:
  Task<Complete> ask_adapter(Request request);
  void conclude(Complete& result, bool sent_commands);

  std::shared_ptr<Host> host_;
  Stage& stage_;
  
  std::unique_ptr<Client> stand_in_;
};

}  // namespace lockstep::adapter
