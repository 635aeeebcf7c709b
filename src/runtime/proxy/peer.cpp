#include <optional>
#include <string>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/errors.hpp"
#include "os/descriptor.hpp"
#include "runtime/proxy/relay.hpp"

namespace lockstep::proxy {
namespace {

[[noreturn]] void cannot_ask(const std::string& cause) {
  throw EnvironmentError("the proxy cannot ask the kernel (sock_diag) whose a connection is: " + cause);
}

// The TCP socket with these ends, or else the one that listens at the first.
std::optional<inet_diag_msg> socket_between(const sockaddr_in& local, const sockaddr_in& remote) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } const request = {
      {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
      {.sdiag_family = AF_INET,
       .sdiag_protocol = IPPROTO_TCP,
       .idiag_states = ~0U,
       .id = {.idiag_sport = local.sin_port,
              .idiag_dport = remote.sin_port,
              .idiag_src = {local.sin_addr.s_addr},
              .idiag_dst = {remote.sin_addr.s_addr},
              .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || send(kernel.number(), &request, sizeof request, 0) < 0 ||
      uninterrupted([&] { return recv(kernel.number(), &reply, sizeof reply, 0); }) < 0) {
    cannot_ask(error_text());
  }
  return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? std::optional(reply.body) : std::nullopt;
}

}  // namespace

// SO_PEERCRED knows only Unix sockets, so it looks the other end up as `ss` does.
bool is_own_peer(int socket) {
  sockaddr_in ours{};
  sockaddr_in theirs{};
  socklen_t size = sizeof ours;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &size) != 0 ||
      getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &size) != 0) {
    return false;
  }
  const std::optional<inet_diag_msg> peer = socket_between(theirs, ours);
  if (!peer && !socket_between(ours, {})) cannot_ask("it lacks the module tcp_diag");
  return peer && peer->idiag_state != TCP_LISTEN && peer->idiag_inode != 0 && peer->idiag_uid == geteuid();
}

}  // namespace lockstep::proxy
