#include "redis/managed/info.hpp"

#include <charconv>

#include <fmt/format.h>

#include "redis/managed/server.hpp"

namespace lockstep::redis {
namespace {

std::optional<std::array<int, 3>> version_in(std::string_view info, std::string_view product) {
  std::string_view rest = info_field(info, fmt::format("{}_version", product));
  std::array<int, 3> version{};
  for (int& part : version) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), part);
    if (error != std::errc()) return std::nullopt;
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
    if (rest.starts_with('.')) rest.remove_prefix(1);
  }
  return version;
}

}  // namespace

std::string_view info_field(std::string_view info, std::string_view name) {
  const std::string label = fmt::format("\n{}:", name);
  const std::size_t start = info.find(label);
  if (start == std::string_view::npos) return "";
  info.remove_prefix(start + label.size());
  return info.substr(0, info.find_first_of("\r\n"));
}

std::vector<int> databases_in(std::string_view info) {
  constexpr std::string_view label = "\ndb";  // as in "db5:keys=1,expires=0"
  std::vector<int> databases;
  for (auto at = info.find(label); at != std::string_view::npos; at = info.find(label, at + 1))
    std::from_chars(info.data() + at + label.size(), info.data() + info.size(), databases.emplace_back());
  return databases;
}

std::string ServerInfo::text() const {
  return fmt::format("{} {}.{}.{}", product, version[0], version[1], version[2]);
}

std::optional<ServerInfo> parse_server_info(std::string_view info) {
  // Valkey comes first, because it also claims to be Redis 7.2.4.
  for (const char* product : {"valkey", "redis"}) {
    if (const auto version = version_in(info, product)) return ServerInfo{product, *version};
  }
  return std::nullopt;
}

}  // namespace lockstep::redis
