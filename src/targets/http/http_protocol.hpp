#pragma once

#include "targets/http/held_locks.hpp"
#include "targets/http/http_connection.hpp"
#include "targets/process/target_process.hpp"

namespace lockstep::service {

using adapter::TargetProcess;

// The conversation with one instance of a service: its readiness, and its connections.
class HttpProtocol final : public adapter::Protocol {
 public:
  explicit HttpProtocol(TargetProcess& process) : process_(process) {}

  // `connection` is the caller's last one, if it has had any, and gets replaced unless it can serve again.
  void send(const HttpRequest& request, std::shared_ptr<HttpConnection>& connection,
            adapter::ProcessClient* cause);
  void hang_up(const std::shared_ptr<HttpConnection>& connection, adapter::ProcessClient* cause);
  // For a connection that ended without its reply. A server may close one between requests, so that is
  // possible if it had served before. No connection is used twice from then on, so that later ones are
  // judged.
  bool may_have_been_idle(const HttpConnection& connection);

  std::vector<std::string> expire_locks(LockWatch& watch) { return locks_.expire(watch, background_); }

  int number = 0;  // of the instance, from 1

 private:
  void open(const adapter::Addresses& addresses) override;
  void end() override;
  void note_request(const proxy::Flight& flight) override { locks_.note_request(flight); }
  void note_reply(const proxy::Flight& flight, const redis::Reply& reply) override {
    locks_.note_reply(flight, reply);
  }
  [[nodiscard]] std::string early_end(const std::string& how, const std::string& log) const override;
  [[nodiscard]] std::string unready(Duration after) const override;

  [[nodiscard]] bool can_serve_again(const HttpConnection& connection) const;
  Task<> await_readiness();
  Task<bool> is_ready();

  TargetProcess& process_;
  proxy::BackgroundTasks& background_ = process_.pool.background;
  std::shared_ptr<HttpConnection> probe_;
  std::string last_probe_;  // how it went, if the instance took the connection
  // In `sim` an idle timer may fire late, with the next request.
  bool keeps_alive_ = !background_.world.simulated();
  HeldLocks locks_;
};

std::unique_ptr<adapter::Protocol> make_http_protocol(TargetProcess& process);

// Of an instance of a service.
inline HttpProtocol& http_of(TargetProcess& process) { return static_cast<HttpProtocol&>(*process.protocol); }

}  // namespace lockstep::service
