#pragma once

#include "runtime/proxy/byte_relay.hpp"
#include "runtime/proxy/listener.hpp"
#include "targets/process/server_set.hpp"
#include "targets/process/target_process.hpp"

namespace lockstep::adapter {

// Stands between one process and one declared server, and makes fault points of its requests. The bytes may
// hold passwords, so a request is told only by its size and by the subject that it names.
class ServerProxy : boost::noncopyable {
 public:
  // For the server with that index. It must outlive the background tasks.
  ServerProxy(TargetProcess& process, ServerSet& servers, std::size_t index);

  [[nodiscard]] const std::string& name() const { return entry_.server.name(); }
  [[nodiscard]] int port() const { return listener_.port(); }
  // Some connection awaits a reply.
  [[nodiscard]] bool listening() const;
  // Cuts every connection, and takes no more.
  void close();

 private:
  using Place = proxy::ByteRoute::Place;

  void serve(Descriptor client);
  void announce(const std::shared_ptr<proxy::Flight>& flight, std::string_view bytes, Place& place);
  CommandPattern pattern_at(const Place& place, std::size_t size);

  TargetProcess& process_;
  ServerSet::Entry& entry_;
  std::size_t index_;
  proxy::ByteRoute route_;
  std::vector<std::weak_ptr<proxy::ByteRelay>> relays_;
  proxy::Listener listener_;
};

}  // namespace lockstep::adapter
