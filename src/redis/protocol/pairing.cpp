#include "redis/protocol/pairing.hpp"

#include "base/names.hpp"
#include "redis/protocol/commands.hpp"

namespace lockstep::redis {
namespace {

constexpr auto confirmations =
    name_list("subscribe", "unsubscribe", "psubscribe", "punsubscribe", "ssubscribe", "sunsubscribe");

}  // namespace

bool Pairing::subscribed() const {
  return std::ranges::any_of(subscriptions_, [](const auto& names) { return !names.empty(); });
}

Pairing::Part Pairing::classify(const Reply& frame, bool pushed, const Command* oldest) {
  const bool in_resp2_subscription = subscribed() && !pushes_;
  if (frame.elements.size() >= 3) {
    const std::string& kind = frame.elements.front().text;
    const bool expected = oldest != nullptr && command_name(*oldest).ends_with("SUBSCRIBE");
    if (contains(confirmations, kind) && (pushed || expected || in_resp2_subscription)) {
      pushes_ = pushed;
      return confirm(frame, oldest);
    }
    if (in_resp2_subscription && contains(name_list("message", "pmessage", "smessage"), kind))
      return Part::unasked;
  }
  if (pushed || oldest == nullptr) return Part::unasked;
  if (frame.type == Reply::Type::status && frame.text == "RESET") subscriptions_ = {};
  confirmations_ = 0;
  return Part::last;
}

Pairing::Part Pairing::confirm(const Reply& frame, const Command* oldest) {
  const std::string& kind = frame.elements[0].text;
  const auto index = static_cast<std::size_t>(std::ranges::find(confirmations, kind) - confirmations.begin());
  std::set<std::string>& names = subscriptions_.at(index / 2);
  if (index % 2 == 0) {
    names.insert(frame.elements[1].text);
  } else {
    names.erase(frame.elements[1].text);
  }
  if (oldest == nullptr || command_name(*oldest) != command_name({kind})) return Part::unasked;
  // Each name is confirmed; with no names, each subscription of that kind.
  const bool done = oldest->size() > 1 ? ++confirmations_ == oldest->size() - 1 : names.empty();
  if (done) confirmations_ = 0;
  return done ? Part::last : Part::early;
}

std::optional<std::string_view> unpairable(const Command& command) {
  return command_name(command) == "HELLO" ? std::nullopt : unsupported(command);
}

}  // namespace lockstep::redis
