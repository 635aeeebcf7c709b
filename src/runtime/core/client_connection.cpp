#include "runtime/core/client_connection.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "redis/protocol/commands.hpp"
#include "redis/transport/slots.hpp"
#include "runtime/core/fleet.hpp"
#include "runtime/core/node_connection.hpp"

namespace lockstep::inline runtime {
namespace {

constexpr int most_redirections = 16;

const redis::Reply* error_in(const Answer& answer) {
  const auto* reply = std::get_if<redis::Reply>(&answer);
  return reply != nullptr && reply->is_error() ? reply : nullptr;
}

InputError crossed_slots(const std::string& command) {
  return InputError(fmt::format(
      "CROSSSLOT at {}: a cluster takes a command, script or transaction only if all its keys are in one "
      "slot. Put the same hash tag in the key template and in the prefix, as in key = "
      "\"{{shop}}:item:{{n}}\" and prefix = \"{{shop}}:\"; {{n}} and {{prefix}} are replaced, so they are no "
      "tags",
      printable(command)));
}

// A connection to each node of a cluster. A redirection proves that the command did not run, so it is
// followed, except where the connection has state that would stay behind.
class ClusterConnection final : public ClientConnection {
 public:
  ClusterConnection(TrialContext& context, Duration timeout)
      : context_(context), fleet_(context.world.fleet()), timeout_(timeout) {}

  Task<Answer> call(std::shared_ptr<Strand> strand, redis::Command command) override {
    const std::string name = redis::command_name(command);
    if (name == "MULTI" && !pinned() && !multi_due_) {
      // Only its first key tells where it belongs.
      multi_due_ = true;
      co_await strand->sleep(Duration::zero());
      co_return redis::Reply{.type = redis::Reply::Type::status, .text = "OK"};
    }
    if ((name == "SCRIPT" || name == "FUNCTION") && !pinned() && !multi_due_)
      co_return co_await send_to_primaries(strand, std::move(command));

    if (!pinned()) route(*strand, name, command);
    if (std::exchange(multi_due_, false)) {
      static const redis::Command multi = {"MULTI"};
      Answer begun = co_await send(strand, multi, node_);
      if (closed_ || error_in(begun) != nullptr) co_return begun;
      in_multi_ = true;
    }
    Answer answer = co_await follow(strand, command);
    note_state(name, error_in(answer) == nullptr);
    co_return answer;
  }

  Task<Answer> receive(std::shared_ptr<Strand> strand, Duration patience) override {
    const std::shared_ptr<NodeConnection> connection = to(node_);
    Answer answer = co_await connection->receive(strand, patience);
    if (connection->closed()) close();
    co_return answer;
  }

  void close() override {
    closed_ = true;
    for (const auto& [node, connection] : connections_) connection->close();
  }

  [[nodiscard]] bool closed() const override { return closed_; }
  [[nodiscard]] bool stale() const override {
    return std::ranges::any_of(connections_, [](const auto& entry) { return entry.second->stale(); });
  }

 private:
  [[nodiscard]] bool pinned() const { return watching_ || in_multi_ || subscribed_; }

  void route(const Strand& strand, const std::string& name, const redis::Command& command) {
    // WAIT speaks of the writes of its own connection.
    if (name.starts_with("WAIT") && !connections_.empty()) return;
    const std::string* key = redis::routing_key(command);
    const Items& items = strand.pending->call.items;
    if (key == nullptr) key = &context_.rules.name(items.empty() ? Key{} : items.front().key);
    slot_ = redis::key_slot(*key);
    node_ = fleet_.owner_of(slot_);
  }

  void note_state(const std::string& name, bool accepted) {
    if ((name == "EXEC" || name == "DISCARD") && in_multi_) {
      watching_ = in_multi_ = false;
    } else if (accepted && !in_multi_) {
      in_multi_ = name == "MULTI";
      watching_ = name == "WATCH" || (watching_ && name != "UNWATCH");
      subscribed_ = subscribed_ || name.ends_with("SUBSCRIBE");
    }
  }

  Task<Answer> follow(std::shared_ptr<Strand> strand, redis::Command command) {
    static const redis::Command asking = {"ASKING"};
    for (int redirections = 0;; ++redirections) {
      Answer answer = co_await send(strand, command, node_);
      const redis::Reply* error = error_in(answer);
      if (error == nullptr) co_return answer;
      const auto redirection = redis::redirection_in(*error, fleet_.nodes);
      if (error->text.starts_with("CROSSSLOT") || (redirection && pinned() && redirection->slot != slot_))
        throw crossed_slots(command.front());
      if (redirection && redirection->lasting) fleet_.note_owner(redirection->slot, redirection->node);
      if (!redirection || pinned() || redirections == most_redirections) co_return answer;
      slot_ = redirection->slot;
      node_ = redirection->node;
      if (redirection->lasting) continue;
      Answer allowed = co_await send(strand, asking, node_);
      if (closed_) co_return allowed;
    }
  }

  // Scripts and functions belong to a node, and a key may be on any.
  Task<Answer> send_to_primaries(std::shared_ptr<Strand> strand, redis::Command command) {
    Answer answer;
    for (const int node : fleet_.primaries()) {
      answer = co_await send(strand, command, node);
      if (closed_ || error_in(answer) != nullptr) break;
    }
    co_return answer;
  }

  Task<Answer> send(std::shared_ptr<Strand> strand, redis::Command command, int node) {
    const std::shared_ptr<NodeConnection> connection = to(node);
    Answer answer = co_await connection->call(strand, std::move(command));
    if (std::holds_alternative<Failure>(answer)) close();
    co_return answer;
  }

  std::shared_ptr<NodeConnection> to(int node) {
    std::shared_ptr<NodeConnection>& connection = connections_[node];
    if (!connection) connection = std::make_shared<NodeConnection>(context_, node, timeout_);
    if (closed_) connection->close();
    return connection;
  }

  TrialContext& context_;
  Fleet& fleet_;
  Duration timeout_;
  std::map<int, std::shared_ptr<NodeConnection>> connections_;
  int slot_ = 0;  // these two are the last command's
  int node_ = 0;
  bool multi_due_ = false;
  bool in_multi_ = false;
  bool watching_ = false;
  bool subscribed_ = false;
  bool closed_ = false;
};

}  // namespace

std::shared_ptr<ClientConnection> open_connection(TrialContext& context, const Destination& destination) {
  const Fleet& fleet = context.world.fleet();
  const Duration timeout = destination.timeout.value_or(context.timeout);
  if (fleet.clustered() && !destination.node) return std::make_shared<ClusterConnection>(context, timeout);
  return std::make_shared<NodeConnection>(context, destination.node.value_or(fleet.primary), timeout);
}

}  // namespace lockstep::inline runtime
