#include "check/id_map.hpp"
#include "workloads/register/register.hpp"

namespace lockstep::inline workloads::cas_register {

namespace {

class RegisterDemand final : public Demand {
 public:
  bool feed(const Rules& /*rules*/, const Event& event) override {
    if (const Call* call = invoked(event)) return count(*call, 1);
    if (const Complete* done = completed(event)) count(done->call, -1);
    return false;
  }

 private:
  struct InFlight {
    int reads = 0;
    int writes = 0;
  };

  bool count(const Call& call, int change) {
    if (!on_register(call)) return false;
    InFlight& calls = in_flight_[key_of(call)];
    (call.op == ops::read ? calls.reads : calls.writes) += change;
    return calls.writes > 0 && calls.reads + calls.writes > 1;
  }

  IdMap<Key, InFlight> in_flight_;
};

}  // namespace

std::unique_ptr<Demand> make_demand(const Rules& /*rules*/) { return std::make_unique<RegisterDemand>(); }

}  // namespace lockstep::inline workloads::cas_register
