#include <map>

#include "workload/driver.hpp"

namespace lockstep {
namespace {

constexpr Topic register_operation{"operation", Nature::input};
constexpr std::array register_operations = {Op::cas, Op::read, Op::cas, Op::write, Op::read};

class RegisterDriver final : public Driver {
 public:
  explicit RegisterDriver(Crew& crew) : crew_(crew) {}

  Task<> take_turn(Turn* turn) override {
    const Key key = turn->pick_keys(1).front().key;
    const Op op = register_operations.at(
        static_cast<std::size_t>(turn->pick(register_operation, register_operations.size())));
    co_await perform(turn, op == Op::cas && !latest_.contains(key) ? Op::write : op, key);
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
  static constexpr std::array probe_operations = {Op::read, Op::write, Op::cas, Op::read};

  Task<bool> perform(Turn* turn, Op op, Key key) {
    Call call{.op = op, .items = neighbouring_keys(crew_.settings.rules, key, 1)};
    if (op != Op::read) call.subject = crew_.next_subject();
    if (op == Op::cas) call.expected = latest_.at(key);
    const Complete result = co_await turn->perform(call);
    const std::int64_t seen = op == Op::read ? result.value.value_or(0) : call.subject;
    if (result.outcome == Outcome::ok && seen > 0) latest_[key] = seen;
    co_return result.outcome == Outcome::ok;
  }

  Crew& crew_;
  // The value that anybody saw last. Clients share it, so that their compare-and-sets collide.
  std::map<Key, std::int64_t> latest_;
};

}  // namespace

std::unique_ptr<Driver> register_driver(Crew& crew) { return std::make_unique<RegisterDriver>(crew); }

}  // namespace lockstep
