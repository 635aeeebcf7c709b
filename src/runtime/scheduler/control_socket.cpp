#include "runtime/scheduler/control_socket.hpp"

#include <array>
#include <cstring>

#include <boost/core/noncopyable.hpp>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "os/line_pipes.hpp"
#include "os/random_text.hpp"

namespace lockstep::scheduler {
namespace {

constexpr std::size_t most_attachments = 4;

// A message with its descriptors, as the kernel takes and gives it.
struct Packet : boost::noncopyable {
  explicit Packet(const SchedulerMessage& content) : message(content) {}

  void attach(std::span<const int> attachments) {
    const cmsghdr rights{
        .cmsg_len = CMSG_LEN(attachments.size_bytes()), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(control.data(), &rights, sizeof rights);
    std::ranges::copy(std::as_bytes(attachments), reinterpret_cast<std::byte*>(&control.at(CMSG_LEN(0))));
    header.msg_controllen = attachments.empty() ? 0 : CMSG_SPACE(attachments.size_bytes());
  }

  SchedulerMessage message;
  iovec body{&message, sizeof message};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(most_attachments * sizeof(int))> control{};
  msghdr header{
      .msg_iov = &body, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

ControlSocket::ControlSocket(Descriptor socket) : socket_(std::move(socket)) {
  const timeval nap{.tv_usec = suseconds_t{nap_ms} * 1000};
  if (setsockopt(socket_.number(), SOL_SOCKET, SO_RCVTIMEO, &nap, sizeof nap) != 0) refuse_another_adapter();
}

ControlSocket ControlSocket::paired_with(Descriptor& far_end) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) refuse_another_adapter();
  far_end = Descriptor(ends[1]);
  return ControlSocket(Descriptor(ends[0]));
}

void ControlSocket::send(const SchedulerMessage& message, std::span<const int> attachments) const {
  Packet packet(message);
  packet.attach(attachments);
  uninterrupted([&] { return sendmsg(socket_.number(), &packet.header, MSG_NOSIGNAL); });
}

bool send_descriptor(const Descriptor& socket, const Descriptor& attachment) {
  Packet packet({});
  packet.body.iov_len = 1;
  packet.attach(std::array{attachment.number()});
  return sendmsg(socket.number(), &packet.header, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

std::optional<ControlSocket::Received> ControlSocket::receive() const {
  Packet packet({});
  const ssize_t size = recvmsg(socket_.number(), &packet.header, MSG_CMSG_CLOEXEC);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  if (size != sizeof packet.message) return Received();
  if ((packet.header.msg_flags & MSG_CTRUNC) != 0) {
    errno = EMFILE;
    refuse_another_adapter();
  }
  int attachment = -1;
  if (packet.header.msg_controllen > 0)
    std::memcpy(&attachment, &packet.control.at(CMSG_LEN(0)), sizeof attachment);
  return Received{packet.message, Descriptor(attachment)};
}

void ControlSocket::hang_up() const { shutdown(socket_.number(), SHUT_RDWR); }

ControlListener::ControlListener()
    : name_("lockstep-" + random_digits(16)), socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name_.copy(&address.sun_path[1], name_.size());
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name_.size());
  if (!socket_ || bind(socket_.number(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      listen(socket_.number(), SOMAXCONN) != 0)
    refuse_another_adapter();
}

std::optional<std::pair<ControlSocket, int>> ControlListener::accept(int milliseconds) const {
  pollfd listening{.fd = socket_.number(), .events = POLLIN};
  if (poll(&listening, 1, milliseconds) <= 0) return std::nullopt;
  Descriptor connection(accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) refuse_another_adapter();
  if (peer.uid != geteuid()) return std::nullopt;
  return std::pair(ControlSocket(std::move(connection)), peer.pid);
}

}  // namespace lockstep::scheduler
