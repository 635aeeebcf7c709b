#include "redis/transport/url.hpp"

#include <algorithm>
#include <charconv>

#include <arpa/inet.h>
#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace lockstep::redis {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr int usual_port = 6379;

[[noreturn]] void refuse(std::string_view problem) {
  throw InputError(
      fmt::format("--redis: {}. Write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], the same with "
                  "rediss:// for TLS, or "
                  "unix://[[USER]:PASSWORD@]/PATH[?db=DATABASE]",
                  problem));
}

// Takes what follows the first `mark` off the text.
std::optional<std::string_view> take_after(std::string_view& text, char mark) {
  const std::size_t place = text.find(mark);
  if (place == nowhere) return std::nullopt;
  const std::string_view rest = text.substr(place + 1);
  text = text.substr(0, place);
  return rest;
}

std::string decoded(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (digits.size() < 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end())
        refuse("a % must be followed by two hexadecimal digits, and is itself written %25");
      at += 2;
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

int number_in(std::string_view text, std::string_view what, int least, int most) {
  const auto number = parse_integer(text);
  if (!number || *number < least || *number > most)
    refuse(fmt::format("the {} is not a number from {} to {}", what, least, most));
  return static_cast<int>(*number);
}

int database_in(std::string_view text) { return number_in(text, "database", 0, INT32_MAX); }

void read_host_and_port(std::string_view text, Endpoint& endpoint) {
  std::optional<std::string_view> port;
  if (text.starts_with('[')) {
    std::optional<std::string_view> rest = take_after(text, ']');
    if (!rest) refuse("the [ of an IPv6 address has no ]");
    port = take_after(*rest, ':');
    endpoint.host = decoded(text.substr(1));
    const std::string without_zone = endpoint.host.substr(0, endpoint.host.find('%'));
    in6_addr address{};
    if (!rest->empty() || inet_pton(AF_INET6, without_zone.c_str(), &address) != 1)
      refuse("what is in brackets is not an IPv6 address");
  } else {
    if (std::ranges::count(text, ':') > 1)
      refuse("an IPv6 address goes in brackets, as in redis://[::1]:6379");
    port = take_after(text, ':');
    if (text.empty()) refuse("the URL names no host");
    const auto fits = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
    };
    if (!std::ranges::all_of(text, fits)) refuse("the host has a character that no name or address has");
    endpoint.host = text;
  }
  endpoint.port = port ? number_in(*port, "port", 1, UINT16_MAX) : usual_port;
}

}  // namespace

Url parse_url(std::string_view text) {
  const std::size_t scheme_end = text.find("://");
  std::string scheme(text.substr(0, scheme_end));
  for (char& letter : scheme) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (scheme.starts_with("valkey")) scheme.replace(0, std::string_view("valkey").size(), "redis");
  if (scheme_end == nowhere || (scheme != "redis" && scheme != "rediss" && scheme != "unix"))
    refuse("the URL must start with redis://, rediss://, valkey://, valkeys:// or unix://");
  text.remove_prefix(scheme_end + 3);
  Url url{.wants_tls = scheme == "rediss"};
  Endpoint& endpoint = url.endpoint;
  const bool local = scheme == "unix";

  // The last @, so that a password whose @ or / is not encoded is never taken for a host, and shown.
  const std::size_t at = local ? text.rfind("@/") : text.rfind('@');
  if (at != nowhere && !(local && text.starts_with('/'))) {
    std::string_view user = text.substr(0, at);
    endpoint.password = decoded(take_after(user, ':').value_or(""));
    endpoint.user = decoded(user);
    text.remove_prefix(at + 1);
  }
  const std::optional<std::string_view> query = take_after(text, '?');
  if (query && (!query->starts_with("db=") || query->find('&') != nowhere))
    refuse("only db=DATABASE may follow a ?");
  if (query) endpoint.database = database_in(query->substr(3));

  if (local) {
    endpoint.socket_path = decoded(text);
    if (!text.starts_with('/') || endpoint.socket_path.find('\0') != nowhere)
      refuse("a socket needs its whole path, as in unix:///run/redis.sock");
    return url;
  }
  if (const std::string_view database = take_after(text, '/').value_or(""); !database.empty()) {
    if (query) refuse("the database is given twice");
    endpoint.database = database_in(database);
  }
  read_host_and_port(text, endpoint);
  return url;
}

std::string without_credentials(std::string word) {
  const std::size_t scheme_end = word.find("://");
  if (scheme_end == nowhere) return word;
  const auto hide = [&](std::size_t from, std::size_t to) { word.replace(from, to - from, to - from, '*'); };
  const std::size_t start = scheme_end + 3;
  const std::size_t at = word.rfind('@');
  if (at != nowhere && at > start && word[start] != '/') hide(start, at);
  constexpr std::string_view parameter = "password=";
  if (const std::size_t place = word.find(parameter, start); place != nowhere)
    hide(place + parameter.size(), word.size());
  return word;
}

}  // namespace lockstep::redis
