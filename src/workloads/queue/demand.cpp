#include "check/id_map.hpp"
#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {

namespace {

class QueueDemand final : public Demand {
 public:
  bool feed(const Rules& /*rules*/, const Event& event) override {
    if (const Call* call = invoked(event); call != nullptr && call->op == ops::claim) {
      leave(event.process);
      working_on_.emplace(event.process, key_of(*call));
      return std::exchange(busy_[key_of(*call)], true);
    }
    if (const Complete* done = completed(event)) {
      const Op op = done->call.op;
      if (op == ops::finish || (op == ops::claim && done->outcome != Outcome::ok)) leave(event.process);
    } else if (event.as<Crashed>() != nullptr) {
      leave(event.process);
    }
    return false;
  }

 private:
  void leave(Process process) {
    if (const std::optional<Key> key = working_on_.take(process)) busy_[*key] = false;
  }

  IdMap<Process, Key> working_on_;
  IdMap<Key, bool> busy_;
};

}  // namespace

std::unique_ptr<Demand> make_demand(const Rules& /*rules*/) { return std::make_unique<QueueDemand>(); }

}  // namespace lockstep::inline workloads::queue
