#pragma once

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

 private:
  void open(const adapter::Addresses& addresses) override;
  void end() override;
  [[nodiscard]] std::string early_end(bool never_ran) const override;
  [[nodiscard]] std::string unready(Duration after) const override;

  [[nodiscard]] bool can_serve_again(const HttpConnection& connection) const;
  Task<> await_readiness();
  Task<bool> is_ready();

  TargetProcess& process_;
  proxy::BackgroundTasks& background_ = process_.pool.background;
  std::shared_ptr<HttpConnection> probe_;
  std::string last_probe_;  // how it went, if the instance took the connection
};

std::unique_ptr<adapter::Protocol> make_http_protocol(TargetProcess& process);

// Of an instance of a service.
inline HttpProtocol& http_of(TargetProcess& process) { return static_cast<HttpProtocol&>(*process.protocol); }

}  // namespace lockstep::service
