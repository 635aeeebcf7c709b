#include "runtime/core/server_connection.hpp"

#include <cassert>

#include <fmt/format.h>

namespace lockstep::inline runtime {

void ServerConnection::send(const redis::Command& command, std::optional<redis::Reply> own_reply) {
  // They keep the command's place among the replies, and an error aborts a transaction as the command's
  // would.
  static const redis::Command harmless = {"PING"};
  static const redis::Command denied = {"LOCKSTEP-DENIED"};
  if (!own_reply) own_reply = intercept(command);
  const redis::Command* sent = &command;
  if (own_reply) sent = own_reply->is_error() ? &denied : &harmless;
  unanswered_.push_back({&command, std::move(own_reply)});
  transmit(*sent);
}

void ServerConnection::accept(redis::Frame frame) {
  const auto part = pairing_.classify(frame.reply, redis::is_push(frame.bytes), oldest());
  if (part == redis::Pairing::Part::last) {
    assert(awaits_reply());
    if (const auto& own = unanswered_.front().own_reply; own && frame.reply.text != "QUEUED")
      frame = redis::Frame(fmt::format("{}{}\r\n", own->is_error() ? '-' : '+', own->text));
    unanswered_.pop_front();
  }
  backlog_ += frame.bytes.size();
  arrivals_.push_back({std::move(frame), part});
  changed_.notify();
  note_backlog(backlog_);
}

std::optional<ServerConnection::Arrival> ServerConnection::take() {
  if (arrivals_.empty()) return std::nullopt;
  std::optional<Arrival> next = std::move(arrivals_.front());
  arrivals_.pop_front();
  backlog_ -= next->frame.bytes.size();
  note_backlog(backlog_);
  return next;
}

void ServerConnection::mark_broken() {
  broken = true;
  changed_.notify();
}

}  // namespace lockstep::inline runtime
