#pragma once

#include "workload/client_pool.hpp"

namespace lockstep::inline workload {

// One client's iteration: a call, or a whole hold. Its decisions are labelled by slot, iteration and step.
class Iteration {
 public:
  enum class Role : std::uint8_t { contender, probe, admin };

  Iteration(ClientPool& its_pool, Client& its_client, Label label, Role role)
      : pool(its_pool), client(its_client), label_(label), role_(role) {}

  // A dead client makes no call, and gets `info`. No fault hits a `fault_free` call, and nothing slows it.
  Task<Complete> perform(Call call, int step = 0, bool fault_free = false);

  // The think time of a closed loop, and the fault point before the iteration, at which the client may die.
  Task<> begin(double think_share);
  // The fault point inside a hold or a task's work. False if the client died.
  Task<bool> enter_section(const Call* opener, int step);
  // False if the client died.
  Task<bool> work(Duration duration);
  Duration hold_time(int step);

  int pick(const Topic& topic, int options, int step = 0);
  // 0, or with that chance one of the other options.
  int draw(const Topic& topic, int options, double chance, int step = 0);
  // Distinct, and in any order.
  Items pick_keys(int count);
  // From 0, and different for neighbouring slots and iterations, so that a trial without decisions has
  // variety.
  [[nodiscard]] int phase() const { return label_.client - 1 + label_.call; }
  [[nodiscard]] int slot() const { return label_.client; }

  ClientPool& pool;
  Client& client;
  std::vector<Key> unsettled_keys;  // on which it left an unknown outcome or a dead holder
  bool warm_up = false;
  Time planned = never;  // in an open loop, until its first call has begun

 private:
  [[nodiscard]] Label at(int step) const { return {label_.client, label_.call, step, 0}; }
  // What a fault injected here makes the client wait for, if anything.
  std::shared_ptr<Gate> reach(Site site, const Call* call, int step);
  Time end_of_thinking(double think_share);

  Actor::KeepAlive keep_alive_ = client.keep_alive;
  Label label_;
  Role role_;
};

}  // namespace lockstep::inline workload
