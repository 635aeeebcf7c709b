#include "redis/transport/socket.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "os/interrupt.hpp"
#include "redis/transport/stream.hpp"

namespace lockstep::redis {
namespace {

// A wait is made of short naps, between which it looks for an interrupt.
constexpr Duration longest_nap = std::chrono::milliseconds(500);

Duration nap_for(Duration patience) { return std::min(patience, longest_nap); }

// Repeats a system call while it times out, for `patience` in all. Even after an interrupt each wait gets one
// nap, so that a server that answers can still be cleaned up.
template <typename Call>
auto patiently(Duration patience, Call call) {
  for (Duration left = patience;; left -= longest_nap) {
    const auto result = uninterrupted(call);
    if (result >= 0 || errno != EAGAIN || left <= longest_nap) return result;
    stop_if_overdue();
  }
}

// The kernel keeps the deadline, which spares a poll() before each read.
void limit_waits(const Descriptor& socket, Duration patience) {
  // Zero would mean for ever.
  const auto micros =
      std::max<std::int64_t>(std::chrono::ceil<std::chrono::microseconds>(patience).count(), 1);
  const timeval limit{.tv_sec = micros / 1'000'000, .tv_usec = micros % 1'000'000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    if (setsockopt(socket.number(), SOL_SOCKET, option, &limit, sizeof limit) != 0)
      throw EnvironmentError("cannot set a socket's timeout: " + error_text());
  }
}

[[noreturn]] void give_up(Duration patience) {
  throw Unresponsive(fmt::format("the server did not respond for {}", show_duration(patience)));
}

[[noreturn]] void report_break() {
  throw Disconnected("the connection to the server broke: " + error_text());
}

[[noreturn]] void report_break(const Stream& stream) {
  throw Disconnected(stream.failure().empty() ? "the server closed the connection" : stream.failure());
}

}  // namespace

Socket::Socket(const std::string& path, Duration patience)
    : descriptor_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)), patience_(patience) {
  if (!descriptor_)
    throw EnvironmentError(fmt::format("cannot open a socket: {}; see `ulimit -n`", error_text()));
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    throw EnvironmentError(fmt::format("the path {} is too long for a socket", path));
  path.copy(address.sun_path, path.size());
  limit_waits(descriptor_, nap_for(patience));
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  if (patiently(patience_, [&] { return connect(descriptor_.number(), generic, sizeof address); }) == 0)
    return;
  if (errno == EAGAIN) give_up(patience_);
  throw Disconnected(fmt::format("cannot connect to {}: {}", path, error_text()));
}

Socket::Socket(const Endpoint& endpoint, Duration patience)
    : stream_(std::make_unique<Stream>(endpoint)), patience_(patience) {
  for (const Command& command : greeting(endpoint)) {
    if (const Reply reply = call(command); reply.is_error())
      throw EnvironmentError(login_error(endpoint, reply));
  }
}

Socket::~Socket() = default;

void Socket::send(const Command& command) {
  outgoing_.clear();
  encode(command, outgoing_);
  flush();
}

void Socket::send_all(const std::vector<Command>& commands) {
  outgoing_.clear();
  for (const Command& command : commands) encode(command, outgoing_);
  flush();
}

std::string_view Socket::next_frame() {
  while (true) {
    if (const auto frame = framer_.next()) return *frame;
    if (!receive(0)) give_up(patience_);
  }
}

std::optional<Frame> Socket::poll() {
  if (!framer_.has_unread_bytes() && !receive(MSG_DONTWAIT)) return std::nullopt;
  return read_frame();
}

Reply Socket::call(const Command& command) {
  send(command);
  return read();
}

int Socket::peer_pid() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(descriptor_.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) report_break();
  return peer.pid;
}

void Socket::flush() {
  if (stream_) {
    flush_stream();
    return;
  }
  for (std::string_view rest = outgoing_; !rest.empty();) {
    const ssize_t sent = patiently(
        patience_, [&] { return ::send(descriptor_.number(), rest.data(), rest.size(), MSG_NOSIGNAL); });
    if (sent < 0 && errno == EAGAIN) give_up(patience_);
    if (sent < 0) report_break();
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
}

bool Socket::receive(int flags) {
  std::array<char, 16384> block;  // not cleared: that would cost more than parsing a reply
  if (stream_) {
    const std::size_t size = read_stream(block, flags != MSG_DONTWAIT);
    if (size > 0) framer_.feed({block.data(), size});
    return size > 0;
  }
  const Duration patience = flags == MSG_DONTWAIT ? Duration::zero() : patience_;
  const ssize_t size =
      patiently(patience, [&] { return recv(descriptor_.number(), block.data(), block.size(), flags); });
  if (size == 0) throw Disconnected("the server closed the connection");
  if (size < 0 && errno == EAGAIN) return false;
  if (size < 0) report_break();
  framer_.feed({block.data(), static_cast<std::size_t>(size)});
  return true;
}

void Socket::flush_stream() {
  for (std::string_view rest = outgoing_; !rest.empty();) {
    const std::optional<std::size_t> sent = stream_->write(rest);
    if (!sent) {
      // A server that has hung up may have said why.
      if (receive(MSG_DONTWAIT)) return;
      report_break(*stream_);
    }
    if (*sent == 0) await_stream(true);
    rest.remove_prefix(*sent);
  }
}

std::size_t Socket::read_stream(std::span<char> room, bool may_wait) {
  while (true) {
    const std::optional<std::size_t> size = stream_->read(room);
    if (!size) report_break(*stream_);
    if (*size > 0 || !may_wait) return *size;
    await_stream(false);
  }
}

void Socket::await_stream(bool wrote) const {
  pollfd wanted{.fd = stream_->descriptor(), .events = POLLIN};
  if (stream_->waits_to_send(wrote)) wanted.events = POLLOUT;
  const auto nap_ms = static_cast<int>(std::max<std::int64_t>(whole_ms(nap_for(patience_)), 1));
  const auto nap = [&] {
    const int ready = ::poll(&wanted, 1, nap_ms);
    if (ready == 0) errno = EAGAIN;
    return ready == 0 ? -1 : ready;
  };
  if (patiently(patience_, nap) < 0 && errno == EAGAIN) give_up(patience_);
}

}  // namespace lockstep::redis
