#include "proxy/peer.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/errors.hpp"
#include "redis/descriptor.hpp"

namespace lockstep::proxy {

// SO_PEERCRED knows only Unix sockets, so it looks the other end up as `ss` does.
bool is_own_peer(int socket) {
  sockaddr_in ours{};
  sockaddr_in theirs{};
  socklen_t size = sizeof ours;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &size) != 0 ||
      getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &size) != 0) {
    return false;
  }
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } const request = {
      {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
      {.sdiag_family = AF_INET,
       .sdiag_protocol = IPPROTO_TCP,
       .idiag_states = ~0U,
       .id = {.idiag_sport = theirs.sin_port,
              .idiag_dport = ours.sin_port,
              .idiag_src = {theirs.sin_addr.s_addr},
              .idiag_dst = {ours.sin_addr.s_addr},
              .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const redis::Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || send(kernel.number(), &request, sizeof request, 0) < 0 ||
      redis::uninterrupted([&] { return recv(kernel.number(), &reply, sizeof reply, 0); }) < 0) {
    throw EnvironmentError("the proxy cannot ask the kernel (sock_diag) whose a connection is: " +
                           redis::error_text());
  }
  return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && reply.body.idiag_state != TCP_LISTEN &&
         reply.body.idiag_inode != 0 && reply.body.idiag_uid == geteuid();
}

}  // namespace lockstep::proxy
