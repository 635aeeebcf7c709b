#pragma once

#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "support/dice.hpp"

// Histories as Jepsen writes them, of clients that call an honest object, with one planted fault if asked.
namespace lockstep::testing {

struct Traffic {
  std::string model = "cas-register";  // or mutex, kv, multi-register
  int clients = 5;
  int calls = 1000;
  double unknown = 0.01;  // the share of such outcomes; half of them take effect, some long after
  int values = 5;         // 0: each is written once
  int keys = 1;
  // From this call on, the first chance is taken: a read returns a value of 40 changes ago, or a held mutex
  // is granted.
  int plant_at = -1;
  std::uint64_t seed = 1;
};

class Generator {
 public:
  explicit Generator(Traffic traffic) : traffic_(std::move(traffic)), dice_(traffic_.seed) {
    std::vector<Client> clients;
    for (; processes_ < traffic_.clients; ++processes_) clients.push_back({processes_});
    for (int open = 0; begun_ < traffic_.calls || open > 0;) {
      Client& client = clients[static_cast<std::size_t>(dice_.below(traffic_.clients))];
      if (!late_.empty() && dice_.below(50 * traffic_.clients) == 0) {
        apply(late_.back(), false);
        late_.pop_back();
      } else if (client.f.empty() && begun_ < traffic_.calls) {
        invoke(client);
        ++open;
      } else if (!client.f.empty() && client.type.empty()) {
        take_effect(client);
      } else if (!client.f.empty()) {
        complete(client);
        --open;
      }
    }
  }

  std::string edn;
  int planted_line = 0;  // of the planted call's completion

 private:
  struct Client {
    int process = 0;
    std::string f;
    int key = 0;
    std::string expected;
    std::string value;
    std::string type;
    bool planted = false;
  };
  struct Cell {
    std::string now;
    std::vector<std::string> earlier;
  };

  std::string fresh_value() {
    return std::to_string(traffic_.values > 0 ? dice_.below(traffic_.values) : begun_);
  }
  Cell& cell(int key) {
    static const std::map<std::string, std::string> initial = {
        {"cas-register", "nil"}, {"mutex", "free"}, {"kv", ""}, {"multi-register", "0"}};
    if (!cells_.contains(key)) cells_[key].now = initial.at(traffic_.model);
    return cells_[key];
  }

  void invoke(Client& client) {
    ++begun_;
    client.key = dice_.below(traffic_.keys);
    client.value = fresh_value();
    if (traffic_.model == "mutex") {
      client.f = dice_.below(2) == 0 ? "acquire" : "release";
    } else if (traffic_.model == "kv") {
      client.f = dice_.below(20) == 0
                     ? "put"
                     : std::array{"get", "append"}.at(static_cast<std::size_t>(dice_.below(2)));
      client.value = fmt::format("x{}y", begun_);
    } else {
      client.f = std::array{"read", "write", "cas"}.at(static_cast<std::size_t>(dice_.below(3)));
      client.expected = traffic_.values > 0 ? fresh_value() : cell(client.key).now;
    }
    if (client.f == "read" || client.f == "get") client.value = "nil";
    write(client, "invoke");
  }

  void take_effect(Client& client) {
    if (dice_.below(1'000'000) >= traffic_.unknown * 1e6) {
      const bool due = traffic_.plant_at >= 0 && begun_ >= traffic_.plant_at;
      client.type = apply(client, due) ? "ok" : "fail";
      if (client.planted) traffic_.plant_at = -1;
      return;
    }
    Client unseen = client;
    if (traffic_.model == "mutex" && traffic_.plant_at >= 0) {
      // A release that is left over would explain the planted grant.
      client.type = client.f == "acquire" || apply(unseen, false) ? "info" : "fail";
      return;
    }
    const int fate = dice_.below(8);
    if (fate == 0) late_.push_back(unseen);
    if (fate > 4) apply(unseen, false);
    client.type = "info";
  }

  bool apply(Client& client, bool plant) {
    constexpr std::size_t staleness = 40;
    Cell& state = cell(client.key);
    if (client.f == "read" || client.f == "get") {
      client.planted = plant && state.earlier.size() >= staleness;
      client.value = client.planted ? state.earlier[state.earlier.size() - staleness] : state.now;
      return true;
    }
    if (traffic_.model == "mutex") {
      const std::string after = client.f == "acquire" ? "held" : "free";
      client.planted = plant && after == "held" && state.now == after;
      return std::exchange(state.now, after) != after || client.planted;
    }
    if (client.f == "cas" && client.expected != state.now) return false;
    if (traffic_.plant_at >= 0) state.earlier.push_back(state.now);
    state.now = (client.f == "append" ? state.now : "") + client.value;
    return true;
  }

  void complete(Client& client) {
    write(client, client.type);
    if (client.planted) planted_line = lines_;
    client = {client.type == "info" ? processes_++ : client.process};
  }

  void write(const Client& client, std::string_view type) {
    std::string f = client.f;
    std::string value = f == "cas" ? fmt::format("[{} {}]", client.expected, client.value) : client.value;
    if (traffic_.model == "mutex") value = "nil";
    if (traffic_.model == "kv" && value != "nil") value = '"' + value + '"';
    if (traffic_.model == "multi-register") {
      value = f == "cas" ? fmt::format("[[:read {0} {1}] [:write {0} {2}]]", client.key, client.expected,
                                       client.value)
                         : fmt::format("[[:{} {} {}]]", f, client.key, value);
      f = "txn";
    }
    const bool keyed = traffic_.model == "kv" || (traffic_.keys > 1 && f != "txn");
    // Not format_to, which clang 19 cannot link against a libfmt built by GCC 12.
    edn += fmt::format("{{:process {}, :type :{}, :f :{}, {}:value {}}}\n", client.process, type, f,
                       keyed ? fmt::format(":key \"{}\", ", client.key) : "", value);
    ++lines_;
  }

  Traffic traffic_;
  Dice dice_;
  std::map<int, Cell> cells_;
  std::vector<Client> late_;
  int processes_ = 0;
  int begun_ = 0;
  int lines_ = 0;
};

}  // namespace lockstep::testing
