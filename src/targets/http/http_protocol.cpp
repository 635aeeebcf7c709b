#include "targets/http/http_protocol.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "targets/http/marshal.hpp"

namespace lockstep::service {
namespace {

using namespace std::chrono_literals;

// Servers close idle connections after two seconds or more, and a request that crossed that would be lost.
constexpr Duration longest_idle_time = 1s;
constexpr Duration time_between_probes = 25ms;
constexpr Duration longest_probe = 5s;

}  // namespace

std::unique_ptr<adapter::Protocol> make_http_protocol(TargetProcess& process) {
  return std::make_unique<HttpProtocol>(process);
}

bool HttpProtocol::may_have_been_idle(const HttpConnection& connection) {
  keeps_alive_ = keeps_alive_ && !connection.reused;
  return connection.reused;
}

bool HttpProtocol::can_serve_again(const HttpConnection& connection) const {
  const Duration idle = background_.world.now() - connection.idle_since;
  return keeps_alive_ && connection.is_open() && connection.ended() &&
         (idle < 5ms || (idle < longest_idle_time && connection.is_quiet()));
}

void HttpProtocol::send(const HttpRequest& request, std::shared_ptr<HttpConnection>& connection,
                        adapter::ProcessClient* cause) {
  if (connection && !can_serve_again(*connection)) std::exchange(connection, nullptr)->close("");
  if (!connection) connection = std::make_shared<HttpConnection>();
  connection->prepare(request);
  if (connection->is_open()) {
    connection->send();
    return;
  }
  process_.give_input(
      [this, connection] {
        if (connection->ended()) return;
        connection->open(background_.world, process_.connect());
        connection->send();
      },
      cause);
}

void HttpProtocol::hang_up(const std::shared_ptr<HttpConnection>& connection, adapter::ProcessClient* cause) {
  process_.give_input([connection] { connection->close("the client hung up"); }, cause);
}

void HttpProtocol::open(const adapter::Addresses& /*addresses*/) { background_.spawn(await_readiness()); }

void HttpProtocol::end() {
  if (probe_) probe_->close("it has ended");
}

Task<> HttpProtocol::await_readiness() {
  const Actor::KeepAlive kept = process_.keep_alive();
  for (bool ready = false; process_.state() == TargetProcess::State::starting;) {
    if (ready) {
      process_.take_traits(process_.pool.init_options.service->traits);
      break;
    }
    co_await background_.sleep(time_between_probes);
    if (process_.state() == TargetProcess::State::starting) ready = co_await is_ready();
  }
  probe_.reset();
}

Task<bool> HttpProtocol::is_ready() {
  const adapter::InitOptions& options = process_.pool.init_options;
  if (!options.service->ready) {
    probe_ = std::make_shared<HttpConnection>();
    probe_->open(background_.world, process_.connect());
    co_await background_.sleep(1ms);
    co_return probe_->is_quiet();
  }
  const Call none;
  const SavedValues saved;
  std::vector<std::string> words;
  const HttpRequest request = request_for(
      *options.service->ready, {none, options.rules, Process::harness, options.prefix, saved}, words);
  send(request, probe_, nullptr);
  const Time deadline = background_.world.now() + longest_probe;
  while (!probe_->advance() && background_.world.now() < deadline)
    co_await background_.wait(probe_->changed, deadline);
  probe_->close("no reply in " + show_duration(longest_probe));
  if (probe_->error != error_text(ECONNREFUSED))
    last_probe_ = fmt::format("{} {} got: {}", request.method, request.target,
                              probe_->reply ? show_reply(*probe_->reply) : probe_->error);
  co_return probe_->reply && probe_->reply->status < 400;
}

std::string HttpProtocol::early_end(const std::string& how, const std::string& log) const {
  std::string advice;
  if (adapter::never_ran(how)) advice = "; give a command that a shell can run";
  if (how.ends_with("status 0")) advice = "; it must stay in the foreground";
  if (contains_text(log, "already in use"))
    advice = "; it must listen on {port} and no fixed port, and bind that with SO_REUSEADDR";
  return " before it was ready" + advice;
}

std::string HttpProtocol::unready(Duration after) const {
  return fmt::format("is not ready after {}: {}. If it needs longer, raise service.start_timeout",
                     show_duration(after),
                     last_probe_.empty() ? "nothing listens on 127.0.0.1:{port}" : last_probe_);
}

}  // namespace lockstep::service
