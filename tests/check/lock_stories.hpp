#pragma once

#include <utility>

#include "support/dice.hpp"
#include "support/written_history.hpp"

// Random lock histories, each with its own account of what happened, so that oracles need no events.
namespace lockstep::testing::locks {

using Ms = std::int64_t;
inline constexpr Ms endless = 1'000'000;
inline constexpr Ms ttl_ms = 12;
inline constexpr Ms grant_within_ms = 5;

struct Promise {
  Ms made = 0;
  Ms until = 0;
  Ms withdrawn = endless;  // a nested acquire's, when its release starts
};

// All that was done under one token.
struct Story {
  int client = 0;
  std::vector<Key> keys;
  Ms asked = 0;
  Ms answered = endless;
  std::optional<Outcome> outcome;
  std::int64_t fence = 0;
  std::vector<Promise> promises;
  Ms hold_ended = endless;
  std::optional<Ms> read, wrote;
  bool doubtful = false;
  Ms closed = endless;  // its last call ended, or its client died
  Ms last_quiet = 0;
  int lingering = 0;

  [[nodiscard]] bool has(Key key) const { return contains(keys, key); }
  [[nodiscard]] bool granted() const { return outcome == Outcome::ok; }
};

struct Injection {
  int client = 0;  // 0: `keys`, or everything
  std::vector<Key> keys;
  Ms from = 0;
  Ms to = endless;
};

// Clients behave as the workload's do, against a lock that errs now and then. Each step has its own instant.
class Stories {
 public:
  explicit Stories(std::uint64_t seed)
      : dice_(seed),
        joint(dice_.one_in(3)),
        permits(dice_.one_in(4) ? 2 : 1),
        history(with({.schema = &lock::schema,
                      .keys = {"a", "b", "c"},
                      .ttl = std::chrono::milliseconds(ttl_ms),
                      .grant_within = std::chrono::milliseconds(grant_within_ms)},
                     lock::permits, permits)) {
    for (Ms steps = 8 + dice_.below(24); steps > 0; --steps) {
      end += 1 + (dice_.one_in(7) ? dice_.below(ttl_ms + 4) : dice_.below(2));
      step();
    }
    history.add(++end, 0, PhaseChange{Phase::recovery});
  }

 private:
  struct Client {
    int id = 0;
    std::int64_t token = 0;
    std::optional<Op> in_call;
    Ms call_started = 0;
    int depth = 0;
    std::int64_t value_read = 0;
  };

  Story& story(const Client& client) { return all.at(static_cast<std::size_t>(client.token - 1)); }

  void step() {
    Client& client = clients_.at(static_cast<std::size_t>(dice_.below(3)));
    if (!lingering_.empty() && dice_.one_in(4)) {
      quiet();
    } else if (dice_.one_in(injection_open() ? 3 : 20)) {
      toggle_fault(client);
    } else if (client.token == 0) {
      ask(client);
    } else if (dice_.one_in(25)) {
      crash(client);
    } else if (client.in_call) {
      complete(client);
    } else {
      work(client);
    }
  }

  void quiet() {
    const auto [call, token] = lingering_.back();
    lingering_.pop_back();
    history.add(end, 0, Quiet{call});
    Story& told = all.at(static_cast<std::size_t>(token - 1));
    --told.lingering;
    told.last_quiet = end;
  }

  [[nodiscard]] bool injection_open() const { return !injections.empty() && injections.back().to == endless; }

  void toggle_fault(const Client& client) {
    if (injection_open()) {
      injections.back().to = end;
      history.add(end, injections.back().client, FaultEnd{FaultId{std::ssize(injections)}});
      return;
    }
    Injection injection{.client = dice_.one_in(3) ? 0 : client.id, .from = end};
    if (injection.client == 0 && dice_.one_in(2)) injection.keys = {Key{0}};
    injections.push_back(injection);
    history.add(end, injection.client, FaultStart{FaultId{std::ssize(injections)}, "fault", injection.keys});
  }

  void ask(Client& client) {
    const int first = joint ? dice_.below(3) : 0;
    all.push_back({.client = client.id, .keys = {Key{first}}, .asked = end});
    if (joint && !dice_.one_in(3)) all.back().keys.push_back(Key{(first + 1) % 3});
    client.token = std::ssize(all);
    invoke(client, lock::ops::acquire);
  }

  void invoke(Client& client, Op op) {
    Items items;
    for (const Key key : story(client).keys) items.push_back({key});
    history.invoke(end, client.id, call(op, client.token, items));
    client.in_call = op;
    client.call_started = end;
  }

  void crash(Client& client) {
    Story& told = story(client);
    history.add(end, client.id, Crashed{});
    if (client.in_call) history.info(end, client.id, {.cause = Cause::crash});
    if (!told.outcome) {
      told.outcome = Outcome::info;
      told.answered = end;
    }
    told.doubtful = true;
    told.hold_ended = std::min(told.hold_ended, end);
    told.closed = end;
    client = {.id = ++last_client_};
  }

  void complete(Client& client) {
    Story& told = story(client);
    const Op op = *std::exchange(client.in_call, std::nullopt);
    const bool refused = op != lock::ops::release && dice_.one_in(3);
    const Outcome outcome = dice_.one_in(7) ? Outcome::info : refused ? Outcome::fail : Outcome::ok;
    const Ms lease = dice_.one_in(2) ? ttl_ms : dice_.below(end - client.call_started + ttl_ms + 1);
    Complete extra{.lingers = dice_.one_in(6), .lease = std::chrono::milliseconds(lease)};
    if (!told.outcome) {
      told.outcome = outcome;
      told.answered = end;
      if (outcome == Outcome::fail && dice_.one_in(5)) extra.cause = Cause::gave_up;
      told.fence = 100 * (end - (dice_.one_in(2) ? dice_.below(40) : 0)) + client.token;
      if (dice_.one_in(12)) told.fence = dice_.one_of(all).fence;
      extra.fence = told.fence;
    }
    history.complete(end, client.id, outcome, extra);

    if (extra.lingers) {
      ++told.lingering;
      lingering_.emplace_back(history.events.back().as<Complete>()->call.id, client.token);
    }
    if (outcome == Outcome::info || (op == lock::ops::release && extra.lingers)) told.doubtful = true;
    if (outcome == Outcome::ok && op != lock::ops::release) {
      told.promises.push_back({.made = end, .until = client.call_started + lease});
      if (op == lock::ops::acquire) ++client.depth;
    }
    if (op == lock::ops::extend && outcome == Outcome::fail) lose(client);
    if (client.depth == 0) {
      told.closed = end;
      client = {.id = client.id};
    }
  }

  void lose(const Client& client) {
    history.add(end, client.id, Lost{client.token});
    story(client).doubtful = true;
    story(client).hold_ended = std::min(story(client).hold_ended, end);
  }

  void work(Client& client) {
    Story& told = story(client);
    if (client.depth == 2) {
      --client.depth;
      told.promises.back().withdrawn = end;
      invoke(client, lock::ops::release);
    } else if (told.hold_ended != endless || told.wrote || dice_.one_in(5)) {
      --client.depth;
      told.hold_ended = std::min(told.hold_ended, end);
      invoke(client, lock::ops::release);
    } else if (dice_.one_in(5)) {
      invoke(client, dice_.one_in(2) ? lock::ops::extend : lock::ops::acquire);
    } else if (dice_.one_in(6)) {
      told.promises.push_back({.made = end, .until = end + dice_.below(ttl_ms + 1)});
      history.add(end, client.id,
                  Renewed{client.token, std::chrono::milliseconds(told.promises.back().until)});
    } else if (dice_.one_in(15)) {
      lose(client);
    } else {
      count(client);
    }
  }

  // Holders count under their first key only.
  void count(Client& client) {
    Story& told = story(client);
    std::int64_t& counter = counters_[told.keys.front()];
    const bool write = told.read.has_value();
    if (write) counter = client.value_read + 1;
    client.value_read = counter;
    (write ? told.wrote : told.read) = end;
    history.add(end, client.id,
                lock::CounterAccess{client.token, told.keys.front(), write, true, counter}.note());
  }

  Dice dice_;
  std::array<Client, 3> clients_{{{.id = 1}, {.id = 2}, {.id = 3}}};
  int last_client_ = 3;
  std::vector<std::pair<CallId, std::int64_t>> lingering_;
  std::map<Key, std::int64_t> counters_;

 public:
  bool joint;
  int permits;
  WrittenHistory history;
  std::vector<Story> all;
  std::vector<Injection> injections;
  Ms end = 0;
};

}  // namespace lockstep::testing::locks
