#pragma once

#include "targets/http/marshal.hpp"
#include "targets/http/request_slot.hpp"

namespace lockstep::service {

class Service;

// A client whose calls are requests to a service. It has a home among the instances, and goes to another for
// a retry, or while its own is down.
//
// A fault between its calls hits the instance that it is at. When that one crashes, a client that awaits a
// reply lives on, so that it can retry. An idle one dies with it, as a lock's holder would.
class ServiceClient final : public Client, public ServerUser {
 public:
  // `stand_in` makes the harness's calls that the service has no request for.
  ServiceClient(Service& service, TrialContext& context, const ClientOptions& client_options,
                std::unique_ptr<Client> stand_in);

  Task<> await_start() override;
  Task<Complete> perform(Request request) override;
  // Every request has a timeout.
  void give_up() override {
    if (stand_in_) stand_in_->give_up();
  }
  // It is for the service's `setup` to forget.
  void forget() override {}

  void crash() override;
  void cancel() override {}
  void suspend() override;
  void resume() override;
  bool skew(Duration offset) override;
  Gate& way_to(int node) override;
  [[nodiscard]] std::vector<Process> process_peers() const override;

  [[nodiscard]] bool is_at(const RequestSlot& slot) const { return slot.instance == instance_; }
  // Its instance has died.
  void lose(RequestSlot& slot);

 private:
  struct HttpLeg;
  struct HttpCall;

  Task<Complete> call_service(Request request);
  Task<> await_instance();
  [[nodiscard]] bool choose_instance(const Request& request);
  void go_to(const std::shared_ptr<TargetProcess>& instance);
  RequestSlot& idle_slot(const std::shared_ptr<TargetProcess>& instance);
  std::shared_ptr<TargetProcess> another_instance();
  void send(HttpCall& http);
  void conclude(const HttpCall& http, Complete& result);
  void read_outcome(RequestSlot& slot, const HttpOperation& operation, Complete& result);
  void forget_saved(const HttpOperation& operation);
  void die();
  [[nodiscard]] Duration time_limit(const Call& call) const;

  Service& service_;
  TrialContext& context_;
  const std::string& prefix_;
  std::unique_ptr<Client> stand_in_;
  int home_;
  std::shared_ptr<TargetProcess> instance_;  // that it is at
  std::vector<RequestSlot*> slots_;          // on instances that live
  std::deque<std::shared_ptr<TargetProcess>> suspended_;
  std::vector<std::shared_ptr<TargetProcess>> cut_off_;  // a partition may outlast its instance
  SavedValues saved_;
  bool calling_ = false;
  bool retries_ = false;  // its last call's outcome is unknown
};

}  // namespace lockstep::service
