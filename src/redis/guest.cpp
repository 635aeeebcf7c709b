#include "redis/guest.hpp"

#include <cstdio>
#include <mutex>
#include <random>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "base/text.hpp"
#include "redis/command_guard.hpp"
#include "redis/commands.hpp"
#include "redis/host.hpp"

namespace lockstep::redis {
namespace {

using namespace std::chrono_literals;

Reply accepted(Reply reply) {
  if (reply.is_error()) throw EnvironmentError("it answered " + show(reply));
  return reply;
}

// One walk through a node's keys. Returns how many of ours it found: those that hold the prefix, even where a
// library or a script has put something in front.
std::size_t unlink_keys(Socket& socket, const std::string& prefix, bool cluster) {
  std::size_t found = 0;
  Command scan = {"SCAN", "0", "MATCH", "*" + glob_escaped(prefix) + "*", "COUNT", "1000"};
  do {
    const Reply page = accepted(socket.call(scan));
    scan[1] = page.elements.at(0).text;
    std::vector<Command> commands;
    for (const Reply& key : page.elements.at(1).elements) {
      if (key.text.find(prefix) == std::string::npos) continue;
      // One by one, and with ASKING, a key can be removed while its slot moves.
      if (cluster) commands.push_back({"ASKING"});
      if (cluster || commands.empty()) commands.push_back({"UNLINK"});
      commands.back().push_back(key.text);
      ++found;
    }
    socket.send_all(commands);
    // What is refused is found again by the next walk.
    for (std::size_t left = commands.size(); left > 0; --left) socket.read();
  } while (scan[1] != "0");
  return found;
}

// From "#!lua name=mine\n...".
std::string library_name(std::string_view source) {
  constexpr std::string_view label = "name=";
  source = source.substr(0, source.find('\n'));
  const std::size_t place = source.find(label);
  if (place == std::string_view::npos) return "";
  source.remove_prefix(place + label.size());
  std::string name(source.substr(0, source.find_first_of(" \t\r")));
  std::erase_if(name, [](char letter) { return letter == '"' || letter == '\''; });
  return name;
}

class Guest final : public Deployment {
 public:
  Guest(Socket& socket, const Endpoint& host, const Stem& stem, std::string recipe)
      : host_(host),
        recipe_(std::move(recipe)),
        identity_(identify(socket, host)),
        prefix_(unique_prefix(stem, identity_.cluster)),
        guard_(command_table(socket, host), prefix_, stem.wrapped),
        members_(members(socket)) {
    Socket first(members_.nodes.front());
    clock_ = read_clock(first, members_.nodes.front());
  }
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;
  ~Guest() override { leave(); }

  [[nodiscard]] Topology topology() const override {
    return identity_.cluster ? Topology::cluster : Topology::single;
  }
  [[nodiscard]] const std::vector<Endpoint>& nodes() const override { return members_.nodes; }
  [[nodiscard]] std::string key_prefix() const override { return prefix_; }
  [[nodiscard]] Duration clock_offset() const override { return clock_.offset; }

  void check_alive(int node) const override {
    try {
      reach(nodes().at(static_cast<std::size_t>(node)));
    } catch (const EnvironmentError& error) {
      throw EnvironmentError(
          fmt::format("a connection broke during the run, and now lockstep {}", error.what()));
    }
  }

  void vet(const Command& command) const override {
    if (const auto objection = guard_.objection(command))
      throw InputError(fmt::format("{}: this {} command {}", recipe_, command_name(command), *objection));
    constexpr std::string_view function = "FUNCTION";
    if (command.front().size() == function.size() && command_name(command) == function)
      adopt_library(library_name(command.back()));
  }

  void heed(const Reply& error) const override {
    Deployment::heed(error);
    if (const auto cause = hindrance(error))
      cannot_use(host_, fmt::format("it refused a command of {}: {}", recipe_, *cause));
  }

 private:
  Members members(Socket& socket) const {
    return identity_.cluster ? cluster_members(socket, host_, prefix_) : Members{{host_}};
  }

  // A library has no prefix, so it is ours only if nobody had one of its name.
  void adopt_library(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    if (name.empty()) {
      throw InputError(
          recipe_ +
          ": on your server a function library must start with `#!lua name=NAME`, so that it can be "
          "told from yours");
    }
    if (libraries_.contains(name)) return;
    const Reply namesakes =
        Socket(nodes().front()).call({"FUNCTION", "LIST", "LIBRARYNAME", glob_escaped(name)});
    if (namesakes.is_error()) cannot_use(host_, "it answered FUNCTION LIST with " + show(namesakes));
    if (!namesakes.elements.empty()) {
      throw InputError(fmt::format(
          "{0}: the server already has a function library called {1}, which lockstep will not "
          "replace; rename the recipe's, or if a killed run left it there, send FUNCTION DELETE {1}",
          recipe_, name));
    }
    libraries_.insert(name);
  }

  // True if there was nothing left to remove.
  [[nodiscard]] bool sweep() const {
    Socket socket(host_);
    const Members now = members(socket);
    std::size_t found = 0;
    for (std::size_t node = 0; node < now.primaries; ++node) {
      Socket primary(now.nodes[node]);
      found += unlink_keys(primary, prefix_, identity_.cluster);
      for (const std::string& library : libraries_) primary.call({"FUNCTION", "DELETE", library});
    }
    return found == 0;
  }

  // It sweeps until it finds nothing, since a last command may still be on its way. A full server takes a
  // moment to notice that our connections have closed.
  void leave() const noexcept {
    constexpr int most_sweeps = 6;
    std::string cause = "they keep coming back, or UNLINK is refused";
    for (int attempt = 0; attempt < most_sweeps; ++attempt) {
      try {
        if (sweep()) return;
      } catch (const Unresponsive& error) {
        cause = error.what();
        break;
      } catch (const std::exception& error) {
        cause = error.what();
        std::this_thread::sleep_for(50ms * (attempt + 1));
      }
    }
    const std::string warning = fmt::format(
        "lockstep: warning: keys with the prefix \"{}\" may be left on {}: {}", prefix_, show(host_), cause);
    std::fputs((printable(warning) + "\n").c_str(), stderr);
  }

  Endpoint host_;
  std::string recipe_;
  Identity identity_;
  std::string prefix_;
  CommandGuard guard_;
  Members members_;
  ClockReading clock_;
  mutable std::mutex mutex_;
  mutable std::set<std::string> libraries_;
};

}  // namespace

std::string unique_prefix(const Stem& stem, bool cluster) {
  std::random_device random;
  const std::string unique = fmt::format("{:08x}{:04x}", random(), random() & 0xffffU);
  return stem.text + (cluster && stem.one_slot ? "{" + unique + "}" : unique) + ":";
}

std::unique_ptr<Deployment> deploy_as_guest(const Endpoint& host, const Stem& stem,
                                            const std::string& recipe) {
  Socket socket(reach(host));
  return std::make_unique<Guest>(socket, host, stem, recipe);
}

}  // namespace lockstep::redis
