#include "check/lease/lock_attempt.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {

namespace {

class LockDemand final : public Demand {
 public:
  bool feed(const Rules& rules, const Event& event) override {
    if (const Call* call = invoked(event); call != nullptr && call->op == ops::acquire) {
      if (Want* nesting = wants_.find(call->subject)) {
        ++nesting->depth;
        return false;
      }
      return std::ranges::any_of(wants_.add(event, *call).keys, [&](Key key) {
        Wanted& wanted = wanted_[key];
        ++wanted.by(*call);
        return rules[shared] ? wanted.readers > 0 && wanted.others > 0 : wanted.others > rules[permits];
      });
    }
    if (const Complete* done = completed(event)) {
      const Op op = done->call.op;
      if (op != ops::release && (op != ops::acquire || done->outcome == Outcome::ok)) return false;
      Want* want = wants_.find(done->call.subject);
      if (want != nullptr && --want->depth == 0) drop(*want);
    } else if (event.as<Crashed>() != nullptr) {
      for (const std::int64_t token : wants_.orphan(event.process)) drop(*wants_.find(token));
    }
    return false;
  }

 private:
  struct Want : LockAttempt {
    int depth = 1;
  };

  struct Wanted {
    int readers = 0;
    int others = 0;
    int& by(const auto& call) { return is_reader(call) ? readers : others; }
  };

  void drop(const Want& want) {
    for (const Key key : want.keys) --wanted_[key].by(want);
    wants_.erase(want);
  }

  LockAttempts<Want> wants_;
  IdMap<Key, Wanted> wanted_;
};

}  // namespace

std::unique_ptr<Demand> make_demand(const Rules& /*rules*/) { return std::make_unique<LockDemand>(); }

}  // namespace lockstep::inline workloads::lock
