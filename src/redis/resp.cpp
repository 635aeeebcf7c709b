#include "redis/resp.hpp"

#include <array>
#include <new>
#include <span>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hiredis/hiredis.h>
#include <openssl/sha.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace lockstep::redis {
namespace {

// The limit of hiredis 0.14, kept with 1.x so that a recipe behaves alike on both.
constexpr int deepest_nesting = 8;
constexpr std::size_t longest_shown_text = 60;
constexpr std::size_t longest_shown_error = 300;
constexpr std::size_t longest_shown_array = 120;

void append_header(char marker, std::size_t count, std::string& out) {
  const fmt::format_int digits(count);
  out += marker;
  out.append(digits.data(), digits.size());
  out += "\r\n";
}

[[noreturn]] void refuse_reply(std::string_view cause) {
  throw InputError(
      fmt::format("cannot read the server's reply: {}. Replies must be RESP2 (do not send HELLO 3), of at "
                  "most {} MiB and {} "
                  "nested arrays",
                  printable(cause), largest_reply >> 20U, deepest_nesting));
}

thread_local bool array_was_too_long = false;

const redisReplyObjectFunctions& usual_builders() {
  static const redisReplyObjectFunctions usual = [] {
    const std::unique_ptr<redisReader, decltype(&redisReaderFree)> reader(redisReaderCreate(),
                                                                          redisReaderFree);
    if (!reader) throw std::bad_alloc();
    return *reader->fn;
  }();
  return usual;
}

// hiredis allocates for an array's announced length at once, so a lie would pass for lack of memory.
// The type of the count differs between its versions.
template <typename Count>
void* create_bounded_array(const redisReadTask* task, Count count) {
  constexpr std::size_t shortest_element = 3;
  array_was_too_long = std::cmp_greater(count, largest_reply / shortest_element);
  return array_was_too_long ? nullptr : usual_builders().createArray(task, count);
}

redisReplyObjectFunctions* bounded_builders() {
  static redisReplyObjectFunctions bounded = [] {
    redisReplyObjectFunctions builders = usual_builders();
    builders.createArray = create_bounded_array;
    return builders;
  }();
  return &bounded;
}

Reply converted(const redisReply& raw, int depth) {
  switch (raw.type) {
    case REDIS_REPLY_NIL:
      return {};
    case REDIS_REPLY_INTEGER:
      return {.type = Reply::Type::integer, .integer = raw.integer};
    case REDIS_REPLY_STRING:
      return {.type = Reply::Type::text, .text = {raw.str, raw.len}};
    case REDIS_REPLY_STATUS:
      return {.type = Reply::Type::status, .text = {raw.str, raw.len}};
    case REDIS_REPLY_ERROR:
      return {.type = Reply::Type::error, .text = {raw.str, raw.len}};
    case REDIS_REPLY_ARRAY:
      break;
    default:
      refuse_reply("it is RESP3");
  }
  if (depth == deepest_nesting) refuse_reply("it is nested too deeply");
  Reply array{.type = Reply::Type::array};
  array.elements.reserve(raw.elements);
  for (const redisReply* element : std::span(raw.element, raw.elements))
    array.elements.push_back(converted(*element, depth + 1));
  return array;
}

std::string shown_array(const std::vector<Reply>& elements) {
  std::string text = "[";
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (i > 0) text += ", ";
    if (text.size() > longest_shown_array) return fmt::format("{}... {} more]", text, elements.size() - i);
    text += show(elements[i]);
  }
  return text + "]";
}

}  // namespace

void encode(const Command& command, std::string& out) {
  append_header('*', command.size(), out);
  for (const std::string& word : command) {
    append_header('$', word.size(), out);
    out += word;
    out += "\r\n";
  }
}

std::string show(const Reply& reply) {
  switch (reply.type) {
    case Reply::Type::integer:
      return std::to_string(reply.integer);
    case Reply::Type::text:
      return '"' + shortened(reply.text, longest_shown_text) + '"';
    case Reply::Type::status:
      return shortened(reply.text, longest_shown_text);
    case Reply::Type::error:
      return shortened(reply.text, longest_shown_error);
    case Reply::Type::array:
      return shown_array(reply.elements);
    case Reply::Type::nil:
      break;
  }
  return "nil";
}

Parser::Parser() : reader_(redisReaderCreate(), redisReaderFree) {
  if (!reader_) throw std::bad_alloc();
  reader_->fn = bounded_builders();
}

void Parser::feed(std::string_view bytes) {
  // A failure stays in the reader, and next() reports it.
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
  unread_bytes_ += bytes.size();
}

std::optional<Reply> Parser::next() {
  if (unread_bytes_ == 0) return std::nullopt;
  void* raw = nullptr;
  if (redisReaderGetReply(reader_.get(), &raw) != REDIS_OK) {
    if (std::exchange(array_was_too_long, false)) refuse_reply("it is too large");
    if (reader_->err == REDIS_ERR_OOM) throw std::bad_alloc();
    refuse_reply(reader_->errstr);
  }
  if (raw == nullptr) {
    if (unread_bytes_ > largest_reply) refuse_reply("it is too large");
    return std::nullopt;
  }
  const std::unique_ptr<void, void (*)(void*)> owner(raw, freeReplyObject);
  unread_bytes_ = reader_->len - reader_->pos;
  return converted(*static_cast<const redisReply*>(raw), 0);
}

std::string script_sha(std::string_view source) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  if (SHA1(reinterpret_cast<const unsigned char*>(source.data()), source.size(), digest.data()) == nullptr)
    throw EnvironmentError("OpenSSL offers no SHA-1, which EVALSHA needs; check its configuration");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace lockstep::redis
