// Buyers order from a stock that the harness fills, and reads when they are done. In `live` it fills the
// stock again whenever that has sold out. No more may be sold than there was, and the final stock must match
// the orders.
#pragma once

#include "workload/workload.hpp"

namespace lockstep::inline workloads::stock {

namespace ops {
// Their subject is the order, which its retries, duplicates and refund share. Their items are the cart, or
// for a transfer its two keys, each with the quantity.
extern const OpSpec deduct, refund, transfer;
// Of one key. A fill's quantity is the stock.
extern const OpSpec fill, read;
}  // namespace ops

extern const Schema schema;

// Who placed an order; 0: nobody.
inline std::int64_t user_of(const Call& call) { return call.values[0]; }
inline std::string user_text(std::int64_t user) { return "user" + std::to_string(user); }

inline constexpr Parameter<std::int64_t> initial{0, "initial", 20};
inline constexpr Parameter<std::int64_t> max_quantity{1, "max_quantity", 3};
inline const Parameter<std::vector<std::int64_t>> quantities{2, "quantities"};  // used in rotation
inline constexpr Parameter<bool> retry_unknown{3, "retry_unknown"};
inline constexpr Parameter<std::int64_t> users{4, "users"};        // 0: every order has a buyer of its own
inline constexpr Parameter<std::int64_t> per_user{5, "per_user"};  // 0: no limit
inline constexpr Parameter<double> refund_share{6, "refund_share"};
inline constexpr Parameter<double> duplicate_share{7, "duplicate_share"};
inline constexpr Parameter<bool> own_user_limit{8, "own_user_limit"};  // the code may have a lower one
// In `live`, later rounds try other values of `initial` and `max_quantity`.
inline constexpr Parameter<bool> initial_varies{9, "initial_varies"};
inline constexpr Parameter<bool> quantity_varies{10, "quantity_varies"};

// Which of these a trial draws, and how.
void choose_variations(VariedSettings& varied);
std::vector<Variation> size_variations();

// The damage of the checks' violations.
void draw_oversold(const Scene& scene, Picture& picture);
void draw_unexplained(const Scene& scene, Picture& picture);
void draw_orders_over_limit(const Scene& scene, Picture& picture);

// Each is defined in the file of its name.
CheckKind no_overdraft();
CheckKind conservation();
CheckKind per_user_limit();
std::string usual_fix(const Symptoms& seen);
std::unique_ptr<Driver> make_driver(ClientPool& pool);
std::unique_ptr<Check> make_no_false_refusal(CheckContext context);

}  // namespace lockstep::inline workloads::stock
