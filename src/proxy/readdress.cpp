#include "proxy/readdress.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "proxy/frames.hpp"
#include "redis/commands.hpp"

namespace lockstep::proxy {
namespace {

constexpr std::string_view loopback = "127.0.0.1";

// Whole addresses only: "10.0.0.1:700" is not in "110.0.0.1:7001".
void replace_all(std::string& text, const std::string& old_text, const std::string& new_text) {
  const auto is_digit = [&](std::size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '9';
  };
  for (auto at = text.find(old_text); at != std::string::npos; at = text.find(old_text, at + 1)) {
    if (!is_digit(at - 1) && !is_digit(at + old_text.size())) text.replace(at, old_text.size(), new_text);
  }
}

// As in "127.0.0.1:7001@17001", "127.0.0.1 7001", "port=7001" and "master_port:7001".
void readdress_within(std::string& text, const Alias& alias) {
  for (const char joint : {':', ' ', '='}) {
    replace_all(text, alias.host + joint + alias.port, std::string(loopback) + joint + alias.listener);
    if (alias.host == loopback)
      replace_all(text, fmt::format("port{}{}", joint, alias.port),
                  fmt::format("port{}{}", joint, alias.listener));
  }
}

std::string readdressed_text(std::string_view previous, std::string_view own, std::string_view next,
                             const Aliases& aliases) {
  std::string text(own);
  for (const Alias& alias : aliases) {
    const bool names_a_port =
        previous == alias.host || (alias.host == loopback && previous.ends_with("port"));
    if (own == alias.port && names_a_port) return alias.listener;
    if (own == alias.host && next == alias.port) return std::string(loopback);
    readdress_within(text, alias);
  }
  return text;
}

}  // namespace

bool may_name_nodes(const redis::Command& command, const redis::Reply& reply) {
  if (reply.is_error()) return reply.text.starts_with("MOVED ") || reply.text.starts_with("ASK ");
  return contains(name_list("CLUSTER", "SENTINEL", "INFO", "ROLE"), redis::command_name(command));
}

std::string readdressed(std::string_view frame, const Aliases& aliases) {
  std::string result;
  std::string_view previous;
  while (const auto token = first_token(frame)) {
    const bool counted = contains(std::string_view("$!="), token->type);
    if (token->nil || !(counted || contains(std::string_view("+-:"), token->type))) {
      result += frame.substr(0, token->size);
    } else {
      const Token next = first_token(frame.substr(token->size)).value_or(Token());
      const std::string text = readdressed_text(previous, token->text, next.text, aliases);
      result += counted ? fmt::format("{}{}\r\n{}\r\n", token->type, text.size(), text)
                        : fmt::format("{}{}\r\n", token->type, text);
    }
    previous = token->text;
    frame.remove_prefix(token->size);
  }
  return result;
}

}  // namespace lockstep::proxy
