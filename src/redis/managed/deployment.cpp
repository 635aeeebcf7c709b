#include "redis/managed/deployment.hpp"

namespace lockstep::redis {
namespace {

class Single final : public Deployment {
 public:
  explicit Single(const std::string& program) : server_({.program = program}), nodes_{server_.endpoint()} {}

  [[nodiscard]] Topology topology() const override { return Topology::single; }
  [[nodiscard]] const std::vector<Endpoint>& nodes() const override { return nodes_; }
  [[nodiscard]] Server* server(int /*node*/) const override { return &server_; }
  void check_alive(int /*node*/) const override { server_.check_alive(); }

 private:
  mutable Server server_;
  std::vector<Endpoint> nodes_;
};

}  // namespace

void Deployment::check_error(const Command& /*command*/, const Reply& error, int /*node*/) {
  if (error.text.starts_with("ERR max number of clients")) throw refused_connection(error);
}

std::unique_ptr<Deployment> deploy_single(const std::string& program) {
  return std::make_unique<Single>(program);
}

}  // namespace lockstep::redis
