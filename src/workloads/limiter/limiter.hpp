// Clients ask for permission, and the admitted calls must fit the contract that the limiter promises.
#pragma once

#include "workload/workload.hpp"

namespace lockstep::inline workloads::limiter {

namespace ops {
// Its item is the key and the cost, and its subject is the request.
extern const OpSpec allow;
}  // namespace ops

extern const Schema schema;

enum class Contract : std::uint8_t { sliding, fixed, aligned, bucket, weighted };
constexpr auto names_of(Contract) { return name_list("sliding", "fixed", "aligned", "bucket", "weighted"); }

inline constexpr Parameter<Contract> contract{0, "contract"};
inline constexpr Parameter<std::int64_t> limit{1, "limit", 5};
inline constexpr Parameter<Duration> window{2, "window"};
inline constexpr Parameter<std::int64_t> burst{3, "burst"};  // 0: the limit
inline constexpr Parameter<std::int64_t> max_cost{4, "max_cost", 1};
// The limiter's clock ticks this coarsely; 0: as finely as Redis's.
inline constexpr Parameter<Duration> resolution{5, "resolution"};
// Some calls cost more than the contract could ever admit.
inline constexpr Parameter<bool> oversized{6, "oversized"};

// Each is defined in the file of its name.
CheckKind rate_bound();
std::unique_ptr<Check> weighted_bound(CheckContext context);  // rate-bound under that contract
std::string usual_fix(const Symptoms& seen);
std::unique_ptr<Driver> make_driver(ClientPool& pool);
std::unique_ptr<Check> make_no_false_refusal(CheckContext context);

// These are in oversized.cpp. The first is the violation of an oversized call that ended `ok`. The second is
// no-unexplained-error, but an error may be how an oversized call is refused.
Violation oversized_admission(const Rules& rules, const Event& event, const Complete& done);
CheckKind no_unexplained_limiter_error();

}  // namespace lockstep::inline workloads::limiter
