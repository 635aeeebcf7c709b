#include "runtime/live/control_connection.hpp"

namespace lockstep::live {

ControlConnection::ControlConnection(EventLoops& loops, std::size_t loop, LiveFleet& fleet, int node)
    : loops_(loops), loop_(loop), fleet_(fleet), node_(node) {
  open();
}

void ControlConnection::open() {
  handle_ = loops_.open_socket(loop_, fleet_.endpoint(node_), *this);
  silences_at_opening_ = fleet_.condition(node_).silences;
  closed_ = false;
}

void ControlConnection::ask(const redis::Command& command, OnReply on_reply) {
  if (closed_) open();
  asked_.push_back({std::move(on_reply), fleet_.condition(node_).silences});
  handle_->send(command);
}

bool ControlConnection::tolerated(std::int64_t silences) const {
  return fleet_.silenced(node_) || fleet_.condition(node_).silences != silences;
}

void ControlConnection::on_frame(redis::Frame frame) {
  redis::Reply& reply = frame.reply;
  if (asked_.empty()) throw redis::refused_connection(reply);
  const Question question = std::move(asked_.front());
  asked_.pop_front();
  if (reply.is_error() && reply.text.starts_with("BUSY ") && !tolerated(question.silences))
    throw endless_server_script();
  question.on_reply(std::move(reply));
}

void ControlConnection::on_closed() {
  if (!tolerated(silences_at_opening_)) {
    fleet_.deployment.check_alive(node_);
    // The user's server may close idle connections.
    const bool idle_and_external = asked_.empty() && !fleet_.deployment.key_prefix().empty();
    if (!idle_and_external)
      throw EnvironmentError(
          "the server closed the harness's own connection; does the recipe send CLIENT KILL?");
  }
  closed_ = true;
  for (const Question& question : std::exchange(asked_, {})) question.on_reply(lost_reply());
}

}  // namespace lockstep::live
