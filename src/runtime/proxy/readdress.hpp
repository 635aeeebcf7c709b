#pragma once

#include <string_view>

#include "runtime/proxy/address_book.hpp"

namespace lockstep::proxy {

// Puts the proxy's addresses in place of the nodes' in what one server sends on one connection, so that a
// library that discovers nodes stays behind the proxy. It goes by the command, so users' data never passes
// for an address.
class Readdresser {
 public:
  Readdresser(AddressBook& book, int node, bool sentinel) : book_(book), node_(node), sentinel_(sentinel) {}

  // Must be shown every reply, in order. `reply` is the frame, parsed.
  std::string reply(const redis::Command& command, const redis::Reply& reply, std::string_view frame);
  std::string message(const redis::Reply& message, std::string_view frame);

 private:
  enum class Form : std::uint8_t {
    none,
    slots,
    shards,
    node_lines,
    role,
    info,
    client_lines,
    address,
    fields
  };
  static Form form_of(const redis::Command& command);

  std::string rewritten(Form form, std::string_view frame);
  std::string redirection(std::string_view frame);
  std::string slot_range(std::string_view frame);
  std::string shard(std::string_view frame);
  std::string role(std::string_view frame);
  std::string host_and_port(std::string_view frame, std::size_t first = 0);
  std::string fields(std::string_view frame);
  std::string node_line(std::string line);
  std::string info(const std::string& text);
  std::string loopback_addresses(std::string text);
  std::string listener_for(std::string_view host, std::string_view port);
  [[nodiscard]] std::string own_listener() const { return std::to_string(book_.listener_of(node_)); }

  AddressBook& book_;
  int node_;
  bool sentinel_;
  std::vector<Form> queued_;  // in a transaction
};

}  // namespace lockstep::proxy
