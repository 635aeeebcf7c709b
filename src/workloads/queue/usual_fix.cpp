#include "check/symptoms.hpp"
#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {

std::string usual_fix(const Symptoms& seen) {
  if (seen.is({"single-claim"}) && seen.race)
    return seen.race->text() + "; find and requeue an overdue task in one script, as queue/reclaim does.";
  if (seen.is({"single-claim"}) && seen.under({"clock-skew"}))
    return "Take the time from the server's TIME, not from the client's clock, as queue/reclaim does.";
  if (!seen.is({"no-lost-task"})) return "";
  if (seen.find("", {"XGROUP DELCONSUMER"}) != nullptr) {
    return "DELCONSUMER drops the consumer's pending entries, so claim them all first; queue/reclaim keeps "
           "each claim until its task is finished.";
  }
  if (seen.find("", {"RPOP", "LPOP", "BRPOP", "BLPOP", "ZPOPMIN", "BZPOPMIN"}) != nullptr &&
      !seen.faults.empty()) {
    return "Move a task in one step, and keep it in Redis until it is finished, as queue/reclaim does.";
  }
  return "";
}

}  // namespace lockstep::inline workloads::queue
