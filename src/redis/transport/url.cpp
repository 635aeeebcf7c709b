#include "redis/transport/url.hpp"

#include <algorithm>
#include <cctype>
#include <memory>
#include <optional>

#include <fmt/format.h>
#include <uriparser/Uri.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace lockstep::redis {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr int usual_port = 6379;

[[noreturn]] void refuse(std::string_view problem) {
  throw InputError(
      fmt::format("--redis: {}. Write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], the same with "
                  "rediss:// for TLS, or unix://[[USER]:PASSWORD@]/PATH[?db=DATABASE]",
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
  std::string bytes(text);
  const char* end = uriUnescapeInPlaceExA(bytes.data(), URI_FALSE, URI_BR_DONT_TOUCH);
  bytes.resize(static_cast<std::size_t>(end - bytes.data()));
  // uriparser leaves a stray % as it is. Any other makes the text two bytes shorter.
  if (std::ssize(text) - std::ssize(bytes) != 2 * std::ranges::count(text, '%'))
    refuse("a % must be followed by two hexadecimal digits, and is itself written %25");
  return bytes;
}

int number_in(std::string_view text, std::string_view what, int least, int most) {
  const auto number = parse_integer(text);
  if (!number || *number < least || *number > most)
    refuse(fmt::format("the {} is not a number from {} to {}", what, least, most));
  return static_cast<int>(*number);
}

int port_in(std::string_view text) { return number_in(text, "port", 1, UINT16_MAX); }
int database_in(std::string_view text) { return number_in(text, "database", 0, INT32_MAX); }

std::string_view text_in(UriTextRangeA range) { return {range.first, range.afterLast}; }

// uriparser knows no zone, as in [fe80::1%25lo], so that is taken out of the text.
std::string take_zone(std::string& text) {
  if (!text.starts_with('[')) return "";
  const std::size_t end = text.find(']');
  if (end == nowhere) refuse("the [ of an IPv6 address has no ]");
  const std::string address = decoded(text.substr(1, end - 1));
  const std::size_t zone = std::min(address.find('%'), address.size());
  text.replace(1, end - 1, address, 0, zone);
  return address.substr(zone);
}

void read_host_and_port(std::string text, Endpoint& endpoint) {
  const bool ipv6 = text.starts_with('[');
  const std::string zone = take_zone(text);
  if (!ipv6 && std::ranges::count(text, ':') > 1)
    refuse("an IPv6 address goes in brackets, as in redis://[::1]:6379");
  const std::string_view bad_host = ipv6 ? "what is in brackets is not an IPv6 address"
                                         : "the host has a character that no name or address has";

  UriUriA uri{};
  text.insert(0, "//");
  if (uriParseSingleUriExA(&uri, text.data(), text.data() + text.size(), nullptr) != URI_SUCCESS) {
    // uriparser does not say which part is wrong.
    const std::size_t colon = ipv6 ? text.find(']') + 1 : text.find(':');
    if (colon < text.size() && text[colon] == ':') port_in(text.substr(colon + 1));
    refuse(bad_host);
  }
  const std::unique_ptr<UriUriA, decltype(&uriFreeUriMembersA)> owner(&uri, uriFreeUriMembersA);

  const std::string_view host = text_in(uri.hostText);
  if (host.empty()) refuse("the URL names no host");
  // A URI's host may also have these, but a name in the DNS may not.
  const bool valid = ipv6 ? uri.hostData.ip6 != nullptr : host.find_first_of("~%!$&'()*+,;=") == nowhere;
  if (!valid || uri.pathHead != nullptr || uri.query.first != nullptr || uri.fragment.first != nullptr)
    refuse(bad_host);
  endpoint.host = std::string(host) + zone;
  endpoint.port = uri.portText.first == nullptr ? usual_port : port_in(text_in(uri.portText));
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

  // Passwords and paths are often pasted unencoded, which uriparser would refuse, so they are split off
  // first. At the last @, so that a password whose @ or / is not encoded is never taken for a host, and
  // shown.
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
  read_host_and_port(std::string(text), endpoint);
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
