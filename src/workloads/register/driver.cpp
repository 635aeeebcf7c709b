#include "workload/driver.hpp"

#include <map>

#include "workloads/register/register.hpp"

namespace lockstep::inline workloads::cas_register {
namespace {

constexpr Topic register_operation{"operation", Nature::input};
using Operations = std::array<Op, 5>;
const Operations with_cas = {ops::cas, ops::read, ops::cas, ops::write, ops::read};
const Operations without_cas = {ops::write, ops::read, ops::read, ops::write, ops::read};

class RegisterDriver final : public Driver {
 public:
  explicit RegisterDriver(ClientPool& pool) : pool_(pool) {}

  Task<> take_iteration(Iteration* iteration) override {
    const Key key = iteration->pick_keys(1).front().key;
    const Op op = (has_cas_ ? with_cas : without_cas)
                      .at(static_cast<std::size_t>(iteration->pick(register_operation, with_cas.size())));
    co_await perform(iteration, op == ops::cas && !latest_.contains(key) ? Op(ops::write) : op, key);
  }

  // It reads first, to see what the contenders left.
  Task<bool> probe(Iteration* iteration, Key key) override {
    for (const Op op : probe_operations) {
      if (op == ops::cas && !has_cas_) continue;
      const bool served = co_await perform(iteration, op, key);
      if (!served) co_return false;
    }
    co_return true;
  }

 private:
  static inline const std::array<Op, 4> probe_operations = {ops::read, ops::write, ops::cas, ops::read};

  Task<bool> perform(Iteration* iteration, Op op, Key key) {
    Call call{.op = op, .items = neighbouring_keys(pool_.settings.rules, key, 1)};
    if (op != ops::read) call.subject = pool_.next_subject();
    if (op == ops::cas) call.values = {0, latest_.at(key)};
    const Complete result = co_await iteration->perform(call);
    const std::int64_t seen = op == ops::read ? result.value.value_or(0) : call.subject;
    if (result.outcome == Outcome::ok && seen > 0) latest_[key] = seen;
    co_return result.outcome == Outcome::ok;
  }

  ClientPool& pool_;
  bool has_cas_ = pool_.traits().has(ops::cas);
  // The value that anybody saw last. Clients share it, so that their compare-and-sets collide.
  std::map<Key, std::int64_t> latest_;
};

}  // namespace

std::unique_ptr<Driver> make_driver(ClientPool& pool) { return std::make_unique<RegisterDriver>(pool); }

}  // namespace lockstep::inline workloads::cas_register
