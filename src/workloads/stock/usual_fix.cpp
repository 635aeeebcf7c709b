#include "check/symptoms.hpp"
#include "workloads/stock/stock.hpp"

namespace lockstep::inline workloads::stock {

std::string usual_fix(const Symptoms& seen) {
  if (seen.is({"per-user-limit"})) {
    return (seen.race ? seen.race->text() + "; check" : "Check") +
           std::string(" and count the user's orders in the script that deducts, as stock/flash-sale does.");
  }
  const bool undone = seen.find("deduct", {"DECRBY", "DECR"}) != nullptr &&
                      seen.find("deduct", {"INCRBY", "INCR"}) != nullptr && seen.find("", {"GET"}) == nullptr;
  if (seen.is({"no-false-refusal"}) && undone)
    return "Check first and deduct in one script, instead of undoing, as stock/lua does.";
  if (!seen.is({"no-overdraft", "conservation", "verify"})) return "";
  if (seen.guessed && !seen.resent && seen.is({"conservation"})) {
    return "An order whose reply is lost may have gone through, so let the error out instead of guessing; "
           "stock/lua-idempotent can then be sent again.";
  }
  if (seen.race && !(seen.resent && !seen.is({"no-overdraft"})))
    return seen.race->text() + "; check and deduct in one script, as stock/lua does.";
  if (seen.race_into_script && seen.is({"no-overdraft"}))
    return seen.race_into_script->text() + "; check the stock inside the script, as stock/lua does.";
  if (seen.resent && !seen.is({"no-overdraft"})) {
    return "Record each order's id in the same step as its effect, and skip an id that is known, as "
           "stock/lua-idempotent does.";
  }
  if (seen.find("", {"WATCH"}) != nullptr && seen.under({"connection-kill"}))
    return "A WATCH ends with its connection, so start again from the WATCH, as stock/watch does.";
  if (seen.find("", {"MULTI"}) != nullptr && seen.under({"script-flush"}))
    return "A transaction does not roll back, so keep EVALSHA out of it, as stock/transfer-watch does.";
  return "";
}

}  // namespace lockstep::inline workloads::stock
