#include "redis/protocol/frames.hpp"

#include <cassert>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace lockstep::redis {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::size_t longest_line = std::size_t{64} << 10U;
constexpr char attribute = '|';
constexpr std::string_view too_large =
    "a command or reply cannot be read, since it is too large (over 64 MiB)";

bool is_one_of(char type, std::string_view types) { return types.find(type) != std::string_view::npos; }
bool is_string(char type) { return is_one_of(type, "$!="); }
bool has_parts(char type) { return is_one_of(type, "*~>%|"); }

[[noreturn]] void refuse(std::string_view what, std::string_view bytes) {
  constexpr std::size_t shown = 40;
  throw NotResp(fmt::format("{}: \"{}\"", what, printable(bytes.substr(0, shown))));
}

// A value without parts, or the head of one that has them.
struct Token {
  char type = 0;
  std::string_view text;   // of a string, or else the rest of the line
  std::int64_t parts = 0;  // the values that follow and belong to it
  bool nil = false;
  std::size_t size = 0;  // in bytes
};

// The token with which the bytes open, if it is all there. Throws NotResp.
std::optional<Token> first_token(std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  const char type = bytes.front();
  if (!is_string(type) && !has_parts(type) && !is_one_of(type, "+-:_,#(")) refuse("an unknown type", bytes);
  const std::size_t end = bytes.substr(0, longest_line).find(line_end);
  if (end == std::string_view::npos) {
    if (bytes.size() >= longest_line) refuse("a line of over 64 KiB", bytes);
    return std::nullopt;
  }
  Token token{
      .type = type, .text = bytes.substr(1, end - 1), .nil = type == '_', .size = end + line_end.size()};
  if (!is_string(type) && !has_parts(type)) return token;

  const auto count = parse_integer(token.text);
  token.nil = count == -1 && is_one_of(type, "$*");
  if (token.nil) return token;
  if (!count || *count < 0) refuse("a length that is no number", bytes.substr(0, end));
  if (*count > std::int64_t{largest_reply}) refuse(too_large, bytes.substr(0, end));
  if (has_parts(type)) {
    token.parts = is_one_of(type, "%|") ? 2 * *count : *count;
    return token;
  }
  const auto length = static_cast<std::size_t>(*count);
  if (bytes.size() < token.size + length + line_end.size()) return std::nullopt;
  token.text = bytes.substr(token.size, length);
  token.size += length + line_end.size();
  if (!bytes.substr(0, token.size).ends_with(line_end))
    refuse("a string that outruns its length", token.text);
  return token;
}

// Values still to come, counting from before the token.
std::int64_t missing_after(const Token& token, std::int64_t missing) {
  return missing + token.parts - (token.type == attribute ? 0 : 1);
}

Token take_token(std::string_view& bytes) {
  const Token token = first_token(bytes).value();
  bytes.remove_prefix(token.size);
  return token;
}

void skip_values(std::string_view& bytes, std::int64_t count) {
  while (count > 0) count = missing_after(take_token(bytes), count);
}

// The head of the next value, past its attributes.
Token take_head(std::string_view& bytes) {
  Token token = take_token(bytes);
  for (; token.type == attribute; token = take_token(bytes)) skip_values(bytes, token.parts);
  return token;
}

Reply take_reply(std::string_view& bytes, int depth) {
  using enum Reply::Type;
  const Token token = take_head(bytes);
  if (token.nil) return {};
  if (token.type == ':') return {.type = integer, .integer = parse_integer(token.text).value_or(0)};
  if (!has_parts(token.type)) {
    const auto plain = is_string(token.type) ? text : status;
    return {.type = is_one_of(token.type, "-!") ? error : plain, .text = std::string(token.text)};
  }
  Reply reply{.type = array};
  if (depth == deepest_nesting) {
    skip_values(bytes, token.parts);
    return reply;
  }
  for (std::int64_t part = 0; part < token.parts; ++part)
    reply.elements.push_back(take_reply(bytes, depth + 1));
  return reply;
}

}  // namespace

void Framer::feed(std::string_view bytes) {
  buffer_.erase(0, std::exchange(start_, 0));
  buffer_ += bytes;
}

std::optional<std::string_view> Framer::next() {
  const std::string_view unread = std::string_view(buffer_).substr(start_);
  if (unread.empty()) return std::nullopt;
  const bool whole =
      speaker_ == Speaker::client && unread.front() != '*' ? scan_line(unread) : scan_tokens(unread);
  if (!whole) return std::nullopt;
  assert(scanned_ <= unread.size());
  start_ += scanned_;
  missing_ = 1;
  return unread.substr(0, std::exchange(scanned_, 0));
}

bool Framer::scan_line(std::string_view unread) {
  // Such as the opening of TLS, which would otherwise be awaited for ever.
  const auto is_binary = [](unsigned char byte) {
    return byte < ' ' && !is_one_of(static_cast<char>(byte), "\t\r\n");
  };
  while (scanned_ < unread.size()) {
    if (scanned_ == longest_line) refuse("a line of over 64 KiB", unread);
    if (is_binary(unread[scanned_])) refuse("binary data", unread.substr(0, scanned_ + 1));
    if (unread[scanned_++] == '\n') return true;
  }
  return false;
}

bool Framer::scan_tokens(std::string_view unread) {
  while (missing_ > 0) {
    const auto token = first_token(unread.substr(scanned_));
    if (!token) return false;
    scanned_ += token->size;
    if (scanned_ > largest_reply) refuse(too_large, unread);
    missing_ = missing_after(*token, missing_);
  }
  return true;
}

Command command_in(std::string_view frame) {
  if (frame.front() != '*') {
    std::optional<Command> words = split_inline(frame);
    // Without the line, which may hold a password.
    if (!words) throw NotResp("an inline command with unbalanced quotes");
    return std::move(*words);
  }
  Command command;
  std::string_view rest = frame;
  for (std::int64_t left = take_token(rest).parts; left > 0; --left) {
    const Token word = take_token(rest);
    if (word.type != '$' || word.nil) throw NotResp("a command with a word that is no string");
    command.emplace_back(word.text);
  }
  return command;
}

Reply reply_in(std::string_view frame) { return take_reply(frame, 0); }

Frame::Frame(std::string_view whole) : bytes(whole), reply(reply_in(whole)) {}

bool is_push(std::string_view frame) {
  return (frame.front() == attribute ? take_head(frame).type : frame.front()) == '>';
}

std::string string_frame(std::string_view text) { return fmt::format("${}\r\n{}\r\n", text.size(), text); }

std::string with_text(std::string_view frame, std::string_view text) {
  std::string_view rest = frame;
  const Token token = take_head(rest);
  if (token.nil || has_parts(token.type)) return std::string(frame);
  return token.type + (is_string(token.type) ? string_frame(text).substr(1) : fmt::format("{}\r\n", text));
}

Aggregate::Aggregate(std::string_view frame) {
  std::string_view rest = frame;
  const std::int64_t count = take_head(rest).parts;
  head_ = frame.substr(0, frame.size() - rest.size());
  for (std::int64_t part = 0; part < count; ++part) {
    const std::string_view start = rest;
    skip_values(rest, 1);
    parts.emplace_back(start.substr(0, start.size() - rest.size()));
  }
}

std::string Aggregate::bytes() const { return head_ + joined(parts, ""); }

}  // namespace lockstep::redis
