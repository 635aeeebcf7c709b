#pragma once

#include <functional>

#include "os/descriptor.hpp"
#include "runtime/proxy/background_tasks.hpp"
#include "runtime/proxy/tap.hpp"

namespace lockstep::proxy {

// A free port of 127.0.0.1 that serves only this account. It must outlive the background tasks.
class Listener : boost::noncopyable {
 public:
  // `serve` gets each connection. One of another account is sent `refusal`, and closed.
  Listener(BackgroundTasks& background, Tap& tap, std::string_view refusal,
           std::function<void(Descriptor)> serve);

  [[nodiscard]] int port() const { return port_; }
  void close();

 private:
  Task<> take_connections(Actor::KeepAlive kept);

  BackgroundTasks& background_;
  std::string_view refusal_;
  std::function<void(Descriptor)> serve_;
  Descriptor socket_;
  int port_ = 0;
  Signal ready_;
  std::unique_ptr<Watch> watch_;
};

}  // namespace lockstep::proxy
