#include "redis/protocol/resp.hpp"

#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace lockstep::redis {
namespace {

constexpr std::size_t longest_shown_text = 60;
constexpr std::size_t longest_shown_error = 300;
constexpr std::size_t longest_shown_array = 120;

void append_header(char marker, std::size_t count, std::string& out) {
  const fmt::format_int digits(count);
  out += marker;
  out.append(digits.data(), digits.size());
  out += "\r\n";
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

std::string script_sha(std::string_view source) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  if (SHA1(reinterpret_cast<const unsigned char*>(source.data()), source.size(), digest.data()) == nullptr)
    throw EnvironmentError("OpenSSL offers no SHA-1, which EVALSHA needs; check its configuration");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace lockstep::redis
