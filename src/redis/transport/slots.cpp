#include "redis/transport/slots.hpp"

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "redis/protocol/commands.hpp"

namespace lockstep::redis {

int key_slot(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  if (close != std::string_view::npos && close > open + 1) key = key.substr(open + 1, close - open - 1);
  boost::crc_optimal<16, 0x1021> crc;
  crc.process_bytes(key.data(), key.size());
  return crc.checksum() % slot_count;
}

const std::string* routing_key(const Command& command) {
  constexpr auto keyless = name_list("PING", "ECHO", "WAIT", "WAITAOF", "INFO", "CLIENT", "CONFIG", "CLUSTER",
                                     "SCRIPT", "FUNCTION", "SCAN", "KEYS", "HELLO", "SELECT", "COMMAND");
  const std::string name = command_name(command);
  const auto word = [&](std::size_t index) { return index < command.size() ? &command[index] : nullptr; };
  if (runs_script(name)) return command.size() > 2 && command[2] != "0" ? word(3) : nullptr;
  if (name == "BLMPOP" || name == "BZMPOP") return word(3);
  if (contains(name_list("LMPOP", "ZMPOP", "XGROUP", "XINFO", "OBJECT", "BITOP"), name)) return word(2);
  if (name.starts_with("XREAD")) {
    const auto streams = std::ranges::find_if(
        command, [](const std::string& option) { return command_name({option}) == "STREAMS"; });
    return word(static_cast<std::size_t>(streams - command.begin()) + 1);
  }
  return contains(keyless, name) ? nullptr : word(1);
}

int node_at(const std::vector<Endpoint>& nodes, std::string_view host, std::int64_t port) {
  auto found = std::ranges::find_if(nodes, [&](const Endpoint& node) { return node.is_at(host, port); });
  // A node may go by another name in the cluster than it does for us.
  if (found == nodes.end() && std::ranges::count(nodes, port, &Endpoint::port) == 1)
    found = std::ranges::find(nodes, port, &Endpoint::port);
  if (found != nodes.end()) return static_cast<int>(found - nodes.begin());
  throw EnvironmentError(
      fmt::format("the cluster refers to {}:{}, which was not one of its nodes when the run began",
                  printable(host), port));
}

std::vector<int> slot_owners(const Reply& reply, const std::vector<Endpoint>& nodes) {
  std::vector<int> owners(slot_count, -1);
  for (const Reply& range : reply.elements) {
    if (range.elements.size() < 3 || range.elements[2].elements.size() < 2) continue;
    const std::vector<Reply>& address = range.elements[2].elements;
    const std::int64_t first = std::clamp<std::int64_t>(range.elements[0].integer, 0, slot_count);
    const std::int64_t end =
        std::clamp<std::int64_t>(range.elements[1].integer, first - 1, slot_count - 1) + 1;
    std::fill(owners.begin() + first, owners.begin() + end,
              node_at(nodes, address[0].text, address[1].integer));
  }
  return owners;
}

// "MOVED 3999 127.0.0.1:6381"
std::optional<Redirection> redirection_in(const Reply& reply, const std::vector<Endpoint>& nodes) {
  const std::string_view text = reply.text;
  const bool lasting = text.starts_with("MOVED ");
  if (!reply.is_error() || !(lasting || text.starts_with("ASK "))) return std::nullopt;
  const std::size_t slot_at = text.find(' ') + 1;
  const std::size_t space = text.find(' ', slot_at);
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || space >= colon) return std::nullopt;
  const auto slot = parse_integer(text.substr(slot_at, space - slot_at));
  const auto port = parse_integer(text.substr(colon + 1));
  if (!slot || *slot < 0 || *slot >= slot_count || !port) return std::nullopt;
  return Redirection{lasting, static_cast<int>(*slot),
                     node_at(nodes, text.substr(space + 1, colon - space - 1), *port)};
}

}  // namespace lockstep::redis
