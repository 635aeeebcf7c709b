#include "targets/process/server_proxy.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "faults/declared_servers.hpp"
#include "history/has_subject.hpp"

namespace lockstep::adapter {
namespace {

constexpr std::size_t most_connections = 2048;
// Those of Redis's commands lie below.
constexpr int first_pattern = 100;
// A transaction may take three round trips for each statement. Later requests are one point.
constexpr int last_request = 24;
// A request shorter than this has no data, so its size tells what it is: a COMMIT, or a ROLLBACK in its
// place.
constexpr int keyword_sizes = 24;

}  // namespace

ServerProxy::ServerProxy(TargetProcess& process, ServerSet& servers, std::size_t index)
    : process_(process),
      entry_(servers.entries.at(index)),
      index_(index),
      route_{.node = node_of_declared_server(index),
             .port = entry_.server.port(),
             .announce = std::bind_front(&ServerProxy::announce, this),
             .refused =
                 [&server = entry_.server] {
                   server.check_alive("during the run");
                   server.refuse("stopped taking connections during the run");
                 }},
      listener_(process.pool.background, process, "", std::bind_front(&ServerProxy::serve, this)) {}

void ServerProxy::serve(Descriptor client) {
  std::erase_if(relays_, [](const auto& relay) { return relay.expired(); });
  if (relays_.size() == most_connections) {
    process_.refuse(
        fmt::format("has over {} connections to {} open; close them after use", most_connections, name()));
  }
  const auto relay =
      std::make_shared<proxy::ByteRelay>(process_.pool.background, process_, std::move(client), route_);
  relays_.push_back(relay);
  relay->start();
}

void ServerProxy::announce(const std::shared_ptr<proxy::Flight>& flight, std::string_view bytes,
                           Place& place) {
  flight->name = name();
  flight->command = {name(), std::to_string(bytes.size()), bytes.size() == 1 ? "byte" : "bytes"};
  for (const ProcessClient* member : process_.members) {
    const std::string& subject = member->job.subject;
    if (!subject.empty() && has_subject(bytes, subject)) add_once(flight->command, subject);
  }
  if (process_.state() == TargetProcess::State::ready) static_cast<proxy::Tap&>(process_).arrived(flight);

  const CallId call = flight->call && !flight->background ? flight->call->id : CallId();
  if (place.request > 0 && call != place.call) place = {.is_new = false};
  place.call = call;
  place.request += place.request < std::numeric_limits<int>::max() ? 1 : 0;
  flight->command.insert(flight->command.begin() + 1, fmt::format("#{}", place.request));
  if (flight->actor == nullptr) return;
  entry_.used = true;
  flight->pattern = flight->background ? CommandPattern() : pattern_at(place, bytes.size());
}

// Each request of a call is a point of its own, so that the last, a COMMIT, is hit as surely as the first.
CommandPattern ServerProxy::pattern_at(const Place& place, std::size_t size) {
  const int series = (2 * static_cast<int>(index_)) + (place.is_new ? 1 : 0);
  const int request = std::min(place.request, last_request);
  const int keyword = size < keyword_sizes ? static_cast<int>(size) : 0;
  const int number = first_pattern + (((series * last_request) + request - 1) * keyword_sizes) + keyword;
  std::string& text = entry_.patterns[number];
  if (text.empty()) {
    text = fmt::format("request #{} to {}{}{}", request, name(), place.is_new ? " on a new connection" : "",
                       keyword == 0 ? "" : " (" + counted(keyword, "byte") + ")");
  }
  return {number, text};
}

bool ServerProxy::listening() const {
  return std::ranges::any_of(relays_, [](const auto& each) {
    const auto relay = each.lock();
    return relay && relay->listening();
  });
}

void ServerProxy::close() {
  listener_.close();
  for (const auto& each : relays_) {
    if (const auto relay = each.lock()) relay->cut();
  }
}

}  // namespace lockstep::adapter
