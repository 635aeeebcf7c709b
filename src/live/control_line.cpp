#include "live/control_line.hpp"

#include "world/world.hpp"

namespace lockstep {

ControlLine::ControlLine(Switchboard& switchboard, std::size_t loop, const redis::Deployment& deployment,
                         int node)
    : deployment_(deployment),
      node_(node),
      wire_(switchboard.open_wire(loop, deployment.nodes().at(static_cast<std::size_t>(node)), *this)) {}

void ControlLine::ask(const redis::Command& command, OnReply on_reply) {
  asked_.push_back(std::move(on_reply));
  wire_->send(command);
}

void ControlLine::on_frame(redis::Reply reply) {
  if (reply.is_error() && reply.text.starts_with("BUSY ")) throw endless_server_script();
  if (asked_.empty()) throw EnvironmentError("the server refused a new connection: " + redis::show(reply));
  const OnReply on_reply = std::move(asked_.front());
  asked_.pop_front();
  on_reply(std::move(reply));
}

void ControlLine::on_closed() {
  deployment_.check_alive(node_);
  throw EnvironmentError("the server closed the harness's own connection; does the recipe send CLIENT KILL?");
}

}  // namespace lockstep
