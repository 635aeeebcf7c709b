#include "redis/deployment.hpp"

namespace lockstep::redis {
namespace {

class Single final : public Deployment {
 public:
  explicit Single(const std::string& program)
      : server_({.program = program}), nodes_{{.socket_path = server_.socket_path()}} {}

  [[nodiscard]] const ServerInfo& info() const override { return server_.info(); }
  [[nodiscard]] Topology topology() const override { return Topology::single; }
  [[nodiscard]] const std::vector<Endpoint>& nodes() const override { return nodes_; }
  void check_alive(int /*node*/) const override { server_.check_alive(); }

 private:
  Server server_;
  std::vector<Endpoint> nodes_;
};

}  // namespace

std::unique_ptr<Deployment> deploy_single(const std::string& program) {
  return std::make_unique<Single>(program);
}

}  // namespace lockstep::redis
