#include "runtime/proxy/readdress.hpp"

#include <functional>

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "redis/protocol/commands.hpp"
#include "redis/protocol/frames.hpp"

namespace lockstep::proxy {
namespace {

constexpr auto nowhere = std::string::npos;

constexpr auto host_fields = name_list("ip", "endpoint", "hostname");
constexpr auto port_fields = name_list("port", "tls-port");

std::string text_of(std::string_view frame) {
  const redis::Reply value = redis::reply_in(frame);
  return value.type == redis::Reply::Type::integer ? std::to_string(value.integer) : value.text;
}

// "?" and nothing both mean that the server does not know.
Address address_of(std::vector<std::string> hosts, const std::vector<std::string>& ports) {
  std::erase_if(hosts, [](const std::string& host) { return host.empty() || host == "?"; });
  Address address{std::move(hosts)};
  for (const std::string& port : ports) {
    if (const std::int64_t number = parse_integer(port).value_or(0); number > 0)
      address.ports.push_back(number);
  }
  return address;
}

std::string each_part(std::string_view frame, const std::function<std::string(std::string_view)>& change) {
  redis::Aggregate whole(frame);
  for (std::string& part : whole.parts) part = change(part);
  return whole.bytes();
}

std::string each_line(const std::string& text, const std::function<std::string(std::string)>& change) {
  std::string result;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size() - 1) + 1;
    result += change(text.substr(start, end - start));
    start = end;
  }
  return result;
}

// What follows each label, up to a separator.
std::string each_value(std::string text, std::string_view label,
                       const std::function<std::string(const std::string&)>& change) {
  for (auto at = text.find(label); at != nowhere; at = text.find(label, at)) {
    at += label.size();
    const std::size_t size = std::min(text.find_first_of(", \r\n", at), text.size()) - at;
    text.replace(at, size, change(text.substr(at, size)));
  }
  return text;
}

// Replaces those values, and returns the last.
std::string replace_values(std::string& text, std::string_view label, const std::string& value) {
  std::string last;
  text = each_value(std::move(text), label, [&](const std::string& old) {
    last = old;
    return value;
  });
  return last;
}

bool is_redirection(std::string_view error) {
  return error.starts_with("MOVED ") || error.starts_with("ASK ") || error.starts_with("REDIRECT ");
}

}  // namespace

Readdresser::Form Readdresser::form_of(const redis::Command& command) {
  const std::string name = redis::command_name(command);
  if (name == "ROLE") return Form::role;
  if (name == "INFO") return Form::info;
  if (command.size() < 2 || !contains(name_list("CLUSTER", "SENTINEL", "CLIENT", "CONFIG"), name))
    return Form::none;
  const std::string second = redis::command_name({command[1]});
  if (name == "SENTINEL") return second.ends_with("-ADDR-BY-NAME") ? Form::address : Form::fields;
  if (name == "CONFIG") return Form::fields;
  if (name == "CLIENT") return second == "INFO" || second == "LIST" ? Form::client_lines : Form::none;
  if (second == "SLOTS") return Form::slots;
  if (second == "SHARDS") return Form::shards;
  return contains(name_list("NODES", "REPLICAS", "SLAVES"), second) ? Form::node_lines : Form::none;
}

std::string Readdresser::reply(const redis::Command& command, const redis::Reply& reply,
                               std::string_view frame) {
  if (reply.is_error()) return redirection(frame);
  if (reply.type == redis::Reply::Type::status && reply.text == "QUEUED") {
    queued_.push_back(form_of(command));
    return std::string(frame);
  }
  // Any other reply opens a transaction, ends one, or is outside of one.
  const std::vector<Form> queued = std::exchange(queued_, {});
  if (queued.empty() || queued.size() != reply.elements.size()) return rewritten(form_of(command), frame);
  return each_part(
      frame, [&, form = queued.begin()](std::string_view part) mutable { return rewritten(*form++, part); });
}

std::string Readdresser::message(const redis::Reply& message, std::string_view frame) {
  const std::vector<redis::Reply>& parts = message.elements;
  const bool of_sentinels =
      sentinel_ || (parts.size() > 2 && parts[parts.size() - 2].text == "__sentinel__:hello");
  return of_sentinels ? fields(frame) : std::string(frame);
}

std::string Readdresser::rewritten(Form form, std::string_view frame) {
  const auto node_lines = [&](std::string_view lines) {
    return redis::with_text(lines, each_line(text_of(lines), std::bind_front(&Readdresser::node_line, this)));
  };
  switch (form) {
    case Form::slots:
      return each_part(frame, std::bind_front(&Readdresser::slot_range, this));
    case Form::shards:
      return each_part(frame, std::bind_front(&Readdresser::shard, this));
    case Form::node_lines:
      return redis::Aggregate(frame).parts.empty() ? node_lines(frame) : each_part(frame, node_lines);
    case Form::role:
      return role(frame);
    case Form::info:
      return redis::with_text(frame, info(text_of(frame)));
    case Form::client_lines: {
      std::string text = text_of(frame);
      replace_values(text, " laddr=", fmt::format("{}:{}", loopback, own_listener()));
      return redis::with_text(frame, text);
    }
    case Form::address:
      return host_and_port(frame);
    case Form::fields:
      // SENTINEL REPLICAS and its kind give a list of them.
      return each_part(fields(frame), [&](std::string_view part) {
        return redis::Aggregate(part).parts.empty() ? std::string(part) : fields(part);
      });
    case Form::none:
      break;
  }
  return std::string(frame);
}

// "MOVED 3999 10.0.0.1:6381", "ASK 3999 :6381", "REDIRECT db.test:6379"
std::string Readdresser::redirection(std::string_view frame) {
  const std::string text = text_of(frame);
  const std::size_t start = text.rfind(' ') + 1;
  const std::size_t colon = text.rfind(':');
  if (!is_redirection(text) || colon == nowhere || colon < start) return std::string(frame);
  const Address address = address_of({text.substr(start, colon - start)}, {text.substr(colon + 1)});
  if (address.ports.empty()) return std::string(frame);
  return redis::with_text(frame, fmt::format("{}{}:{}", text.substr(0, start), loopback,
                                             book_.listener_for_redirection(address, node_)));
}

// [first slot, last slot, [host, port, id, {its other names}]...]
std::string Readdresser::slot_range(std::string_view frame) {
  return each_part(frame, [&](std::string_view node) {
    redis::Aggregate whole(host_and_port(node));
    if (whole.parts.size() > 3) whole.parts[3] = fields(whole.parts[3]);
    return whole.bytes();
  });
}

// {slots: [...], nodes: [{port: ..., ip: ...}...]}
std::string Readdresser::shard(std::string_view frame) {
  redis::Aggregate whole(frame);
  for (std::size_t at = 1; at < whole.parts.size(); at += 2) {
    if (text_of(whole.parts[at - 1]) == "nodes")
      whole.parts[at] = each_part(whole.parts[at], std::bind_front(&Readdresser::fields, this));
  }
  return whole.bytes();
}

// ["master", offset, [[host, port, offset]...]] or ["slave", host, port, state, offset]
std::string Readdresser::role(std::string_view frame) {
  redis::Aggregate whole(frame);
  if (whole.parts.size() > 3) return host_and_port(frame, 1);
  if (whole.parts.size() == 3)
    whole.parts[2] =
        each_part(whole.parts[2], [&](std::string_view replica) { return host_and_port(replica); });
  return whole.bytes();
}

std::string Readdresser::host_and_port(std::string_view frame, std::size_t first) {
  redis::Aggregate whole(frame);
  if (whole.parts.size() < first + 2) return std::string(frame);
  std::string& host = whole.parts[first];
  std::string& port = whole.parts[first + 1];
  port = redis::with_text(port, listener_for(text_of(host), text_of(port)));
  host = redis::string_frame(loopback);
  return whole.bytes();
}

// Names and values in turn, which describe one node and perhaps its primary.
std::string Readdresser::fields(std::string_view frame) {
  redis::Aggregate whole(frame);
  std::vector<std::string> hosts;
  std::vector<std::string> ports;
  std::map<std::string, std::size_t> places;  // of the values
  for (std::size_t at = 0; at < whole.parts.size(); ++at) {
    std::string& part = whole.parts[at];
    const std::string text = text_of(part);
    const std::string name = at % 2 == 1 ? text_of(whole.parts[at - 1]) : "";
    places[name] = at;
    if (contains(host_fields, name)) hosts.push_back(text);
    if (contains(port_fields, name)) ports.push_back(text);
    const bool is_host = contains(host_fields, name) && !text.empty();
    part = redis::with_text(part, is_host ? loopback : loopback_addresses(text));
  }
  if (const Address address = address_of(hosts, ports); !address.ports.empty()) {
    const std::string listener = std::to_string(book_.listener_for(address, node_));
    for (const std::string_view name : port_fields) {
      const auto place = places.find(std::string(name));
      if (place != places.end())
        whole.parts[place->second] = redis::with_text(whole.parts[place->second], listener);
    }
    // The proxy speaks plain text, so a client looks for that port.
    if (!places.contains("port")) whole.parts[places.at("tls-port") - 1] = redis::string_frame("port");
  }
  // Only a sentinel says this, and sentinels are always lockstep's own.
  if (const auto place = places.find("master-port"); place != places.end()) {
    std::string& port = whole.parts[place->second];
    port = redis::with_text(port, listener_for(loopback, text_of(port)));
  }
  return whole.bytes();
}

// "ID 10.0.0.1:7001@17001,db.test FLAGS ..."
std::string Readdresser::node_line(std::string line) {
  const std::size_t start = line.find(' ') + 1;
  const std::string place = line.substr(start, line.find(' ', start) - start);
  const std::size_t bus = place.find('@');
  const std::size_t colon = place.rfind(':', bus);
  if (bus == nowhere || colon == nowhere) return line;
  const std::size_t comma = std::min(place.find(',', bus), place.size());
  const std::string more = place.substr(std::min(comma + 1, place.size()));
  const Address address = address_of({place.substr(0, colon), more.substr(0, more.find(','))},
                                     {place.substr(colon + 1, bus - colon - 1)});
  if (address.ports.empty()) return line;
  return line.replace(
      start, place.size(),
      fmt::format("{}:{}{}", loopback, book_.listener_for(address, node_), place.substr(bus, comma - bus)));
}

std::string Readdresser::info(const std::string& text) {
  std::string primary_host;
  return each_line(text, [&](std::string line) {
    const auto port_of = [&](const std::string& host) {
      return [this, host](const std::string& port) { return listener_for(host, port); };
    };
    if (line.starts_with("tcp_port:")) replace_values(line, ":", own_listener());
    if (line.starts_with("listener")) {
      replace_values(line, ",bind=", loopback);
      replace_values(line, ",port=", own_listener());
    }
    if (line.starts_with("master_host:")) primary_host = replace_values(line, "master_host:", loopback);
    if (line.starts_with("master_port:")) return each_value(line, ":", port_of(primary_host));
    if (line.starts_with("slave")) {
      const std::string host = replace_values(line, ":ip=", loopback);
      return each_value(line, ",port=", port_of(host));
    }
    return sentinel_ ? loopback_addresses(line) : line;
  });
}

// As lockstep's own sentinels write them: "127.0.0.1:7001", "127.0.0.1 7001" and "127.0.0.1,7001".
std::string Readdresser::loopback_addresses(std::string text) {
  for (const char joint : {':', ' ', ','}) {
    text = each_value(std::move(text), fmt::format("{}{}", loopback, joint),
                      [&](const std::string& port) { return listener_for(loopback, port); });
  }
  return text;
}

// What is no port stays as it is.
std::string Readdresser::listener_for(std::string_view host, std::string_view port) {
  const Address address = address_of({std::string(host)}, {std::string(port)});
  return address.ports.empty() ? std::string(port) : std::to_string(book_.listener_for(address, node_));
}

}  // namespace lockstep::proxy
