#include "redis/managed/deployment.hpp"

#include <deque>
#include <functional>
#include <thread>

#include <fmt/format.h>

#include "base/text.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "os/port.hpp"
#include "os/random_text.hpp"
#include "redis/protocol/commands.hpp"
#include "redis/transport/slots.hpp"
#include "redis/transport/socket.hpp"

namespace lockstep::redis {
namespace {
using namespace std::chrono_literals;

constexpr Duration time_to_form = 60s;
constexpr const char* a_week_ms = "604800000";

struct Member {
  explicit Member(bool with_bus) : port(with_bus) {}

  [[nodiscard]] Endpoint endpoint() const {
    return {.host = loopback, .port = port.number(), .password = server->endpoint().password};
  }
  [[nodiscard]] std::string port_text() const { return std::to_string(port.number()); }

  // Over the Unix socket, which cannot lead to anybody else's server.
  Reply ask(const Command& command) const {
    try {
      return Socket(server->endpoint(), time_to_form).call(command);
    } catch (const EnvironmentError& error) {
      server->check_alive();
      server->fail(fmt::format("did not take its place in the topology: {}", error.what()));
    }
  }

  void order(const Command& command) const {
    const Reply reply = ask(command);
    if (reply.is_error()) server->fail(fmt::format("answered {} with {}", joined(command, " "), show(reply)));
  }

  Port port;
  std::unique_ptr<Server> server;
};

// No server fails over by itself: replicas never stand for election, and the sentinels wait for a week. So
// a busy machine cannot cause a fault that the history does not show.
Command arguments_of(const Member& member, Topology topology) {
  // A diskless first sync would wait 5 s for further replicas.
  Command arguments{"--port", member.port_text(), "--bind", loopback, "--repl-diskless-sync",
                    "no",     "--repl-timeout",   "604800"};
  if (topology == Topology::cluster)
    arguments.insert(arguments.end(), {"--cluster-enabled", "yes", "--cluster-node-timeout", "60000",
                                       "--cluster-replica-no-failover", "yes"});
  return arguments;
}

std::size_t occurrences(std::string_view text, std::string_view word) {
  std::size_t count = 0;
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) ++count;
  return count;
}

class OwnDeployment final : public Deployment {
 public:
  OwnDeployment(const std::string& program, Layout layout) : topology_(layout.topology) {
    for (int node = 0; node < layout.nodes; ++node) {
      Member& member = members_.emplace_back(topology_ == Topology::cluster);
      member.server = std::make_unique<Server>(ServerOptions{.program = program,
                                                             .arguments = arguments_of(member, topology_),
                                                             .password = password_,
                                                             .part = fmt::format("node {}", node + 1)});
      nodes_.push_back(member.endpoint());
    }
    if (topology_ == Topology::replica || topology_ == Topology::sentinel) form_replicas();
    if (topology_ == Topology::sentinel) form_sentinels(program);
    if (topology_ == Topology::cluster) form_cluster();
  }

  [[nodiscard]] Topology topology() const override { return topology_; }
  [[nodiscard]] const std::vector<Endpoint>& nodes() const override { return nodes_; }
  [[nodiscard]] std::vector<Endpoint> sentinels() const override {
    std::vector<Endpoint> endpoints;
    std::ranges::transform(sentinels_, std::back_inserter(endpoints), &Member::endpoint);
    return endpoints;
  }
  [[nodiscard]] Server* server(int node) const override {
    const auto index = static_cast<std::size_t>(node);
    return (index < members_.size() ? members_[index] : sentinels_.at(index - members_.size())).server.get();
  }
  void check_alive(int node) const override { server(node)->check_alive(); }

 private:
  static Role role_of(const Member& member) { return parse_role(member.ask({"ROLE"})).value_or(Role()); }

  // `nudge` runs now and then meanwhile.
  void wait_until(
      const Member& member, std::string_view what, const std::function<bool()>& done,
      const std::function<void()>& nudge = [] {}) const {
    constexpr int looks_per_nudge = 20;
    const auto deadline = std::chrono::steady_clock::now() + time_to_form;
    for (int looks = 1; !done(); ++looks) {
      stop_if_interrupted();
      if (std::chrono::steady_clock::now() > deadline)
        member.server->fail(fmt::format("did not {} within {}", what, show_duration(time_to_form)));
      if (looks % looks_per_nudge == 0) {
        // It may be waiting for another that has died.
        for (std::size_t node = 0; node < members_.size() + sentinels_.size(); ++node)
          check_alive(static_cast<int>(node));
        nudge();
      }
      std::this_thread::sleep_for(10ms);
    }
  }

  // The first `primaries` nodes take the others in turn.
  void await_replicas(std::size_t primaries) const {
    for (std::size_t node = primaries; node < members_.size(); ++node) {
      wait_until(members_[node], "get its primary's data", [&] {
        return role_of(members_[node]).linked &&
               role_of(members_[node % primaries]).replicas >= node / primaries;
      });
    }
  }

  void form_replicas() const {
    for (std::size_t node = 1; node < members_.size(); ++node)
      members_[node].order({"REPLICAOF", loopback, members_.front().port_text()});
    await_replicas(1);
  }

  // What they would take seconds to learn from each other is written down in advance.
  [[nodiscard]] std::string sentinel_config(std::size_t own) const {
    const auto id_of = [](std::size_t index) { return fmt::format("{:040}", index + 1); };
    std::string config = fmt::format(
        "sentinel myid {0}\nsentinel monitor {1} {2} {3} 2\nsentinel down-after-milliseconds {1} {4}\n",
        id_of(own), primary_name, loopback, nodes_.front().port, a_week_ms);
    config += fmt::format("sentinel auth-pass {} {}\n", primary_name, password_);
    for (std::size_t node = 1; node < nodes_.size(); ++node)
      config += fmt::format("sentinel known-replica {} {} {}\n", primary_name, loopback, nodes_[node].port);
    for (std::size_t other = 0; other < sentinels_.size(); ++other) {
      if (other == own) continue;
      config += fmt::format("sentinel known-sentinel {} {} {} {}\n", primary_name, loopback,
                            sentinels_[other].port_text(), id_of(other));
    }
    return config;
  }

  void form_sentinels(const std::string& program) {
    for (int index = 0; index < sentinel_count; ++index) sentinels_.emplace_back(false);
    for (std::size_t index = 0; index < sentinels_.size(); ++index) {
      Member& sentinel = sentinels_[index];
      const auto config = members_.front().server->folder() / fmt::format("sentinel-{}.conf", index + 1);
      write_file(config, sentinel_config(index));
      sentinel.server = std::make_unique<Server>(
          ServerOptions{.program = program,
                        .sentinel_config = config,
                        .arguments = {"--port", sentinel.port_text(), "--bind", loopback},
                        .password = password_,
                        .part = fmt::format("sentinel {}", index + 1)});
      // One that was stalled for 2 s would not act for 30. Before 7.0 that cannot be helped.
      sentinel.ask({"SENTINEL", "DEBUG", "tilt-trigger", a_week_ms});
    }
    for (const Member& sentinel : sentinels_) {
      wait_until(sentinel, "find the replicas and the other sentinels", [&] {
        const auto all_have = [&](const char* whom, const char* name, std::string_view value) {
          const Reply listed = sentinel.ask({"SENTINEL", whom, primary_name});
          return !listed.elements.empty() && std::ranges::all_of(listed.elements, [&](const Reply& one) {
            return field_of(one, name) == value;
          });
        };
        return all_have("REPLICAS", "master-link-status", "ok") && all_have("SENTINELS", "flags", "sentinel");
      });
    }
  }

  void introduce_all() const {
    for (auto member = members_.begin(); member != members_.end(); ++member) {
      for (auto other = members_.begin(); other != member; ++other)
        member->order({"CLUSTER", "MEET", loopback, other->port_text()});
    }
  }

  // Gossip would take seconds, and meeting a known node again tells both the news at once. Valkey tells news
  // by itself, and would take the meeting for a sign of a broken link.
  void gossip_now() const {
    if (members_.front().server->info().product == "redis") introduce_all();
  }

  void await_cluster(std::size_t replicas) const {
    for (const Member& member : members_) {
      const auto knows_all = [&] {
        const std::string known = member.ask({"CLUSTER", "NODES"}).text;
        return occurrences(known, "slave") == replicas &&
               occurrences(known, "master") == members_.size() - replicas &&
               !contains(slot_owners(member.ask({"CLUSTER", "SLOTS"}), nodes_), -1);
      };
      wait_until(member, "join the cluster", knows_all, [&] { gossip_now(); });
    }
  }

  void form_cluster() const {
    const std::size_t count = members_.size();
    const std::size_t primaries = count < fewest_replicated_cluster_nodes ? count : count / 2;
    for (std::size_t node = 0; node < count; ++node) {
      members_[node].order({"CLUSTER", "SET-CONFIG-EPOCH", std::to_string(node + 1)});
      if (node >= primaries) continue;
      Command add{"CLUSTER", "ADDSLOTS"};
      for (std::size_t slot = slot_count * node / primaries; slot < slot_count * (node + 1) / primaries;
           ++slot)
        add.push_back(std::to_string(slot));
      members_[node].order(add);
    }
    introduce_all();
    await_cluster(0);
    for (std::size_t node = primaries; node < count; ++node)
      members_[node].order(
          {"CLUSTER", "REPLICATE", members_[node % primaries].ask({"CLUSTER", "MYID"}).text});
    if (primaries < count) await_cluster(count - primaries);
    await_replicas(primaries);
    for (const Member& member : members_) {
      wait_until(member, "serve its slots",
                 [&] { return contains_text(member.ask({"CLUSTER", "INFO"}).text, "cluster_state:ok"); });
    }
  }

  Topology topology_;
  std::string password_ = random_password();  // every account of the machine can reach their ports
  std::deque<Member> members_;
  std::deque<Member> sentinels_;  // they go first, as their files lie in the first node's folder
  std::vector<Endpoint> nodes_;
};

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

std::unique_ptr<Deployment> deploy(const std::string& program, Layout layout) {
  constexpr int most_attempts = 3;
  if (layout.topology == Topology::single) return std::make_unique<Single>(program);
  for (int attempt = 1;; ++attempt) {
    try {
      return std::make_unique<OwnDeployment>(program, layout);
    } catch (const EnvironmentError& error) {
      // A program that asks for a port by its number can take even one that is set aside.
      const bool taken = contains_text(error.what(), "already in use");
      if (!taken || attempt == most_attempts) throw;
    }
  }
}

void Deployment::check_error(const Command& /*command*/, const Reply& error, int /*node*/) {
  if (error.text.starts_with("ERR max number of clients")) throw refused_connection(error);
}

}  // namespace lockstep::redis
