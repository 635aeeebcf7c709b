#pragma once

#include "targets/http/http_protocol.hpp"

namespace lockstep::service {

class ServiceClient;

// Carries one client's requests to one instance, one at a time. To that instance's traffic and to the faults
// on it, this is the client. So the client itself can give up on a request, and go on elsewhere, while the
// instance still works on it.
class RequestSlot final : public adapter::ProcessClient {
 public:
  RequestSlot(std::shared_ptr<TargetProcess> its_instance, ServiceClient& its_client, TrialContext& context,
              LockWatch& locks);

  // `words` tell its commands from those of other requests.
  void send(const HttpRequest& http_request, const Request& request,
            const std::shared_ptr<PendingCall>& pending, std::vector<std::string> words);
  // Once the client waits no longer, with or without a reply. The call stays open for as long as the instance
  // may still act on it.
  void finish(const std::shared_ptr<PendingCall>& pending, bool outcome_known);

  void crash() override { instance->kill(); }
  void cancel() override;
  void suspend() override { instance->suspend(); }
  void resume() override { instance->resume(); }
  std::vector<std::string> expire_locks() override { return http_of(*instance).expire_locks(locks_); }
  [[nodiscard]] bool reconnects() const override { return true; }
  Gate& way_to(int node) override { return instance->ways[node]; }
  [[nodiscard]] std::vector<Process> process_peers() const override;
  void lose_process(TrialContext& context) override;

  const std::shared_ptr<TargetProcess> instance;
  ServiceClient* client;  // null once that is dead
  std::shared_ptr<HttpConnection> connection;
  std::int64_t commands_before = 0;  // of the instance, when the request was sent

 private:
  // Calls are its client's business.
  Task<Complete> perform(Request request) override;
  void give_up() override {}
  void forget() override {}

  Task<> await_late_reply(std::shared_ptr<PendingCall> pending);

  TrialContext& context_;
  LockWatch& locks_;
};

}  // namespace lockstep::service
