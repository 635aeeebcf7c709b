#pragma once

#include <boost/core/noncopyable.hpp>

#include "runtime/core/point.hpp"

namespace lockstep::proxy {

// A command on its way through the proxy. It, or its reply, waits for as long as its gate is closed.
struct Flight : Gate {
  redis::Command command;
  std::string name;  // in capitals
  int node = 0;      // sentinels count on from the last node
  std::weak_ptr<Connection> connection;
  Duration delay{};        // how long the request travels, in `sim`
  Time sent{};             // to the server
  bool over = false;       // it has run, or never will
  bool withdrawn = false;  // it counts as unsent, so it never runs if the client hangs up

  // The tap's own notes: on whose behalf it travels.
  Actor* actor = nullptr;
  std::shared_ptr<const Call> call;
  Label label;
  bool background = false;
  bool fault_free = false;
  bool declined = false;
  bool polls = false;
  CommandPattern pattern;
};

// Is shown all that passes through a proxy, and decides what waits.
class Tap : boost::noncopyable {
 public:
  virtual ~Tap() = default;

  virtual void arrived(const std::shared_ptr<Flight>& flight) = 0;
  // The request, or the reply, is the next to go on its connection.
  virtual void reach(Site site, const std::shared_ptr<Flight>& flight) = 0;
  // It turned `over`; `reply` is null if none came.
  virtual void finished(const std::shared_ptr<Flight>& flight, const redis::Reply* reply) = 0;
  virtual void published(const redis::Reply& message) = 0;
  // The client gets something to read: that command's reply or, with none, a message or a connection's end.
  virtual void feed(const Flight* /*answered*/) {}
  // A connection ended that the client had not closed.
  virtual void broke() = 0;
  // Throws the error that tells the user what the client did.
  [[noreturn]] virtual void refuse(const std::string& reason) = 0;

  // Every relay and coroutine that refers to it keeps one, so that its owner knows when it may be freed.
  [[nodiscard]] Actor::KeepAlive keep_alive() const { return keep_alive_; }
  [[nodiscard]] bool kept_alive() const { return keep_alive_.use_count() > 1; }

  Gate running;              // closed: the client is frozen, so what it has just sent waits too
  Gate attentive;            // closed: replies wait until the client has acted on its last input
  std::map<int, Gate> ways;  // closed: nothing travels between the client and that node

 private:
  Actor::KeepAlive keep_alive_ = std::make_shared<char>();
};

}  // namespace lockstep::proxy
