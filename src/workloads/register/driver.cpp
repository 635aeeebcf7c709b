#include <map>

#include "workload/driver.hpp"
#include "workloads/register/register.hpp"

namespace lockstep::cas_register {
namespace {

constexpr Topic register_operation{"operation", Nature::input};
const std::array<Op, 5> register_operations = {ops::cas, ops::read, ops::cas, ops::write, ops::read};

class RegisterDriver final : public Driver {
 public:
  explicit RegisterDriver(Crew& crew) : crew_(crew) {}

  Task<> take_turn(Turn* turn) override {
    const Key key = turn->pick_keys(1).front().key;
    const Op op = register_operations.at(
        static_cast<std::size_t>(turn->pick(register_operation, register_operations.size())));
    co_await perform(turn, op == ops::cas && !latest_.contains(key) ? Op(ops::write) : op, key);
  }

  // It reads first, to see what the contenders left.
  Task<bool> probe(Turn* turn, Key key) override {
    for (const Op op : probe_operations) {
      const bool served = co_await perform(turn, op, key);
      if (!served) co_return false;
    }
    co_return true;
  }

 private:
  static inline const std::array<Op, 4> probe_operations = {ops::read, ops::write, ops::cas, ops::read};

  Task<bool> perform(Turn* turn, Op op, Key key) {
    Call call{.op = op, .items = neighbouring_keys(crew_.settings.rules, key, 1)};
    if (op != ops::read) call.subject = crew_.next_subject();
    if (op == ops::cas) call.values = {0, latest_.at(key)};
    const Complete result = co_await turn->perform(call);
    const std::int64_t seen = op == ops::read ? result.value.value_or(0) : call.subject;
    if (result.outcome == Outcome::ok && seen > 0) latest_[key] = seen;
    co_return result.outcome == Outcome::ok;
  }

  Crew& crew_;
  // The value that anybody saw last. Clients share it, so that their compare-and-sets collide.
  std::map<Key, std::int64_t> latest_;
};

}  // namespace

std::unique_ptr<Driver> make_driver(Crew& crew) { return std::make_unique<RegisterDriver>(crew); }

}  // namespace lockstep::cas_register
