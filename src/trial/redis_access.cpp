#include "trial/redis_access.hpp"

#include <array>
#include <list>

#include <poll.h>
#include <sys/socket.h>

#include "os/interrupt.hpp"
#include "os/loopback.hpp"
#include "redis/protocol/commands.hpp"
#include "runtime/core/fleet.hpp"
#include "runtime/proxy/proxy.hpp"

namespace lockstep::inline trial {
namespace {

[[noreturn]] void refuse_traffic(const std::string& reason) {
  throw InputError("a command of [verify] " + reason);
}

// The proxy logs in, keeps the run's confinement, and follows a failover or a cluster's redirections.
class LiveAccess final : public RedisAccess, private proxy::Tap {
 public:
  explicit LiveAccess(TrialContext& context) : context_(context) {}

  std::string port() override {
    if (!proxy_) {
      background_.context = &context_;
      proxy_.emplace(background_, static_cast<proxy::Tap&>(*this));
    }
    const std::string url = proxy_->node_urls().front();
    return url.substr(url.rfind(':') + 1);
  }

  Task<> serve_until_done(CommandRun* run) override {
    Signal changed;
    const auto watch = context_.world.watch(run->descriptor(), changed);
    while (!run->done()) co_await context_.wait(changed);
  }

 private:
  void arrived(const std::shared_ptr<proxy::Flight>& /*flight*/) override {}
  void reach(Site /*site*/, const std::shared_ptr<proxy::Flight>& /*flight*/) override {}
  void finished(const std::shared_ptr<proxy::Flight>& /*flight*/, const redis::Reply* /*reply*/) override {}
  void published(const redis::Reply& /*message*/) override {}
  void broke() override {}
  [[noreturn]] void refuse(const std::string& reason) override { refuse_traffic(reason); }

  TrialContext& context_;
  std::optional<proxy::Proxy> proxy_;
  proxy::BackgroundTasks background_{context_.world};  // after the proxy, which must outlive it
};

// One connection of a command. In `sim` the server has answered when `send` returns, unless it blocks.
class SimRelay {
 public:
  SimRelay(World& world, Descriptor client)
      : client_(std::move(client)), server_(world.connect(changed_, 0, ServerConnection::User::library)) {}

  [[nodiscard]] pollfd awaited() const {
    return {.fd = client_.number(),
            .events = static_cast<short>(unwritten_.empty() ? POLLIN : POLLIN | POLLOUT)};
  }

  // False once either end has hung up.
  bool advance() try {
    std::array<char, 16384> block{};
    const ssize_t size = recv(client_.number(), block.data(), block.size(), 0);
    const bool open = size > 0 || (size < 0 && errno == EAGAIN);
    if (size > 0) framer_.feed({block.data(), static_cast<std::size_t>(size)});
    while (server_->accepts() && !server_->broken) {
      const auto frame = framer_.next();
      if (!frame) break;
      command_ = redis::command_in(*frame);
      if (command_.empty()) continue;
      if (const auto reason = redis::unpairable(command_))
        refuse_traffic("sent " + redis::command_name(command_) +
                       ", which lockstep cannot pass on: " + std::string(*reason));
      server_->send(command_);
    }
    while (const auto arrival = server_->take()) unwritten_ += arrival->frame.bytes;
    const ssize_t sent = send(client_.number(), unwritten_.data(), unwritten_.size(), MSG_NOSIGNAL);
    if (sent > 0) unwritten_.erase(0, static_cast<std::size_t>(sent));
    return open && !(server_->broken && unwritten_.empty());
  } catch (const redis::NotResp& error) {
    refuse_traffic(std::string("sent Redis what is not plain RESP: ") + error.what());
  }

 private:
  Descriptor client_;
  Signal changed_;
  redis::Framer framer_{redis::Framer::Speaker::client};
  redis::Command command_;  // the latest, which must last until its reply
  std::string unwritten_;
  std::unique_ptr<ServerConnection> server_;
};

// The proxy would let virtual time pass for each command, and keys expire meanwhile. This holds the trial.
class SimAccess final : public RedisAccess {
 public:
  explicit SimAccess(World& world) : world_(world) {}

  std::string port() override {
    int port = 0;
    listener_ = listen_on_loopback(port);
    if (!listener_)
      throw EnvironmentError("cannot listen on 127.0.0.1 for a command of [verify]: " + error_text());
    return std::to_string(port);
  }

  Task<> serve_until_done(CommandRun* run) override {
    constexpr int interval_ms = 100;
    std::list<SimRelay> relays;
    while (!run->done()) {
      stop_if_overdue();
      std::vector<pollfd> watched = {{.fd = listener_.number(), .events = POLLIN},
                                     {.fd = run->descriptor(), .events = POLLIN}};
      for (const SimRelay& relay : relays) watched.push_back(relay.awaited());
      poll(watched.data(), watched.size(), interval_ms);
      if (watched[0].revents != 0) {
        Descriptor client(accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (client && proxy::is_own_peer(client.number())) relays.emplace_back(world_, std::move(client));
      }
      relays.remove_if([](SimRelay& relay) { return !relay.advance(); });
    }
    co_return;
  }

 private:
  World& world_;
  Descriptor listener_;
};

}  // namespace

std::unique_ptr<RedisAccess> make_redis_access(TrialContext& context) {
  if (context.world.simulated()) return std::make_unique<SimAccess>(context.world);
  return std::make_unique<LiveAccess>(context);
}

}  // namespace lockstep::inline trial
