#include "runtime/live/live_connection.hpp"

#include "history/event.hpp"
#include "redis/external/command_guard.hpp"
#include "redis/protocol/commands.hpp"

namespace lockstep::live {

LiveConnection::LiveConnection(EventLoops& loops, std::size_t loop, LiveFleet& fleet, int node, User user,
                               Signal& changed)
    : ServerConnection(changed), loops_(loops), loop_(loop), fleet_(fleet), node_(node), user_(user) {
  open();
}

void LiveConnection::open() {
  redis::Endpoint endpoint = fleet_.endpoint(node_);
  if (node_ < fleet_.size()) endpoint = fleet_.deployment.for_clients(std::move(endpoint));
  handle_ = user_ == User::library ? loops_.open_direct(endpoint, *this)
                                   : loops_.open_socket(loop_, endpoint, *this);
}

void LiveConnection::hang_up() {
  if (!std::exchange(hung_up_, true)) handle_->finish_sending();
}

std::optional<redis::Reply> LiveConnection::intercept(const redis::Command& command) {
  return fleet_.deployment.intercept(command);
}

void LiveConnection::transmit(const redis::Command& command) {
  // RESET logs a connection out, and otherwise leaves it as good as new.
  if (std::exchange(was_reset_, command.size() == 1 && redis::command_name(command) == "RESET")) open();
  const std::optional<redis::Command> substitute = fleet_.deployment.substitute(command, node_);
  handle_->send(substitute ? *substitute : command);
}

// A library may stop reading, and then the server must feel that, not this process's memory.
void LiveConnection::note_backlog(std::size_t bytes) {
  constexpr std::size_t most_unread = std::size_t{1} << 20U;
  if (user_ == User::library) handle_->pause(bytes > most_unread);
}

// Few recipes look at each result of EXEC, and a denial that nobody has seen is not caught.
void LiveConnection::raise_denial_in(redis::Reply& results) const {
  const auto denial = std::ranges::find_if(results.elements, [](const redis::Reply& result) {
    return result.is_error() && redis::is_denial(result.text);
  });
  if (denial != results.elements.end() && awaits_reply() && redis::command_name(*oldest()) == "EXEC" &&
      !fleet_.deployment.key_prefix().empty())
    results = redis::Reply(*denial);
}

void LiveConnection::on_frame(redis::Frame frame) {
  if (user_ == User::recipe) raise_denial_in(frame.reply);
  if (frame.reply.is_error()) {
    const redis::Command command = awaits_reply() ? *oldest() : redis::Command{""};
    if (user_ == User::recipe || (awaits_reply() && !is_housekeeping(redis::command_name(command))))
      fleet_.deployment.check_error(command, frame.reply, node_);
  }
  accept(std::move(frame));
}

// A replica that has restarted no longer knows the run's user.
void LiveConnection::on_refused(const redis::Reply& error) {
  const bool replica = node_ >= fleet_.deployment.essential_nodes() && node_ < fleet_.size();
  if (user_ == User::recipe || !replica) throw redis::refused_connection(error);
}

void LiveConnection::on_closed() {
  if (user_ == User::recipe && !hung_up_ && !fleet_.silenced(node_)) fleet_.deployment.check_alive(node_);
  mark_broken();
}

}  // namespace lockstep::live
