#include "redis/transport/endpoint.hpp"

#include <array>

#include <fmt/format.h>
#include <netdb.h>

#include "base/text.hpp"

namespace lockstep::redis {

std::string show(const Endpoint& endpoint) {
  if (!endpoint.socket_path.empty()) return endpoint.socket_path;
  const bool ipv6 = contains_text(endpoint.host, ":");
  return fmt::format("{}:{}", ipv6 ? "[" + endpoint.host + "]" : endpoint.host, endpoint.port);
}

std::vector<Endpoint> resolve(const Endpoint& endpoint) {
  if (!endpoint.socket_path.empty() || !endpoint.address.empty()) return {endpoint};
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  int error = getaddrinfo(endpoint.host.c_str(), nullptr, &wanted, &first);
  // A bare chroot has no /etc/hosts. No name at all stands for the loopback addresses.
  if (error != 0 && endpoint.host == "localhost") error = getaddrinfo(nullptr, "0", &wanted, &first);
  if (error != 0)
    throw EnvironmentError(fmt::format("cannot find the host {}: {}", endpoint.host, gai_strerror(error)));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::vector<Endpoint> resolved;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    resolved.emplace_back(endpoint).address = text.data();
  }
  return resolved;
}

std::vector<Command> greeting(const Endpoint& endpoint) {
  std::vector<Command> commands;
  if (!endpoint.user.empty()) {
    commands.push_back({"AUTH", endpoint.user, endpoint.password});
  } else if (!endpoint.password.empty()) {
    commands.push_back({"AUTH", endpoint.password});
  }
  if (endpoint.database != 0) commands.push_back({"SELECT", std::to_string(endpoint.database)});
  return commands;
}

std::string login_error(const Endpoint& endpoint, const Reply& error) {
  const auto says = [&](std::string_view words) { return contains_text(error.text, words); };
  if (says("unknown command")) {
    const bool auth = says("command 'AUTH") || says("command `AUTH");
    return fmt::format("the command {} is disabled there", auth ? "AUTH" : "SELECT");
  }
  constexpr std::string_view how =
      "give it as in redis://:PASSWORD@HOST or redis://USER:PASSWORD@HOST, or in LOCKSTEP_REDIS_PASSWORD";
  if (says("NOAUTH")) return fmt::format("it requires a password; {}", how);
  if (says("WRONGPASS") && endpoint.password.empty())
    return fmt::format("the URL names a user but no password; {}", how);
  if (says("WRONGPASS")) return "wrong password or user name, or the user is disabled (WRONGPASS)";
  if (says("without any password configured")) return "it has no password, but one was given";
  if (says("max number of clients")) return "it has as many connections as its maxclients allows";
  if (says("DB index") || says("SELECT is not allowed"))
    return fmt::format("it has no database {}", endpoint.database);
  if (says("NOPERM")) return "the user lacks the ACL permission for SELECT, which a database number needs";
  // A server may cut short what it quotes.
  constexpr std::size_t shortest_quote = 8;
  if (!endpoint.password.empty() && says(endpoint.password.substr(0, shortest_quote)))
    return "it refused the password";
  return "it answered " + show(error);
}

EnvironmentError refused_connection(const Reply& error) {
  if (!error.text.starts_with("ERR max number of clients"))
    return EnvironmentError("the server refused a new connection: " + show(error));
  return EnvironmentError(
      "the server refused another connection: its maxclients is reached. Each background task and "
      "subscription takes one beside its client's; use fewer clients, or raise maxclients (for a server that "
      "lockstep starts, `ulimit -Hn`)");
}

}  // namespace lockstep::redis
