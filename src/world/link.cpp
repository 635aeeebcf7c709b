#include "world/link.hpp"

#include <utility>

#include "redis/commands.hpp"

namespace lockstep {
namespace {

bool opens_with(const redis::Reply& frame, std::string_view word) {
  return !frame.elements.empty() && frame.elements.front().text == word;
}

bool is_message(const redis::Reply& frame) {
  return opens_with(frame, "message") || opens_with(frame, "pmessage") || opens_with(frame, "smessage");
}

}  // namespace

void Link::send(const redis::Command& command) {
  awaits_reply_ = true;
  const std::string name = redis::command_name(command);
  awaits_marker_ = !in_transaction_ && name.ends_with("SUBSCRIBE");
  transmit(command);
  note_state(name);
}

void Link::note_state(const std::string& name) {
  if (name == "MULTI") {
    in_transaction_ = true;
  } else if (name == "WATCH") {
    watching_ = true;
  } else if (name == "EXEC" || name == "DISCARD") {
    watching_ = watching_ && !in_transaction_;
    in_transaction_ = false;
  } else if (name == "UNWATCH") {
    watching_ = watching_ && in_transaction_;
  } else if (redis::configures_connection(name) || (in_transaction_ && name.ends_with("SUBSCRIBE"))) {
    configured_ = true;
  }
}

void Link::accept(redis::Reply frame) {
  if ((subscribed_ || awaits_marker_) && is_message(frame)) {
    messages.push_back(std::move(frame));
  } else if (awaits_marker_ && frame.text != "PONG" && !opens_with(frame, "pong")) {
    confirmation_ = std::move(frame);
  } else if (awaits_marker_) {
    // A subscribed connection answers PING with an array.
    subscribed_ = !frame.elements.empty();
    reply = std::exchange(confirmation_, std::nullopt).value_or(redis::Reply());
    awaits_marker_ = awaits_reply_ = false;
  } else if (awaits_reply_) {
    reply = std::move(frame);
    awaits_reply_ = false;
  }
  changed_.notify();
}

void Link::mark_broken() {
  broken = true;
  changed_.notify();
}

}  // namespace lockstep
