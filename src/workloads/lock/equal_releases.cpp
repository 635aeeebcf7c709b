#include <map>

#include "base/text.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {

// Tokens that repeat, as those of a counter in each process do, do harm only if a late release meets a
// holder with the very same one, which few trials bring about.
std::optional<WarningSign> equal_releases(std::span<const Event> events) {
  std::map<CallId, std::string> exchanges;
  std::map<std::string, Process> releasers;
  for (const Event& event : events) {
    // After a fault a release may find no key, and then need not name its token.
    if (event.as<FaultStart>() != nullptr) break;
    if (const auto* exchange = event.as<Exchange>(); exchange != nullptr && !exchange->background)
      exchanges[exchange->call] += joined(exchange->words, " ") + " " + exchange->reply + "\n";
    const auto* done = event.as<Complete>();
    if (done == nullptr) continue;
    const auto sent = exchanges.extract(done->call.id);
    if (!sent || done->call.op != ops::release || done->outcome != Outcome::ok) continue;
    if (releasers.try_emplace(sent.mapped(), event.process).first->second != event.process)
      return WarningSign{"two clients released a lock with the same commands, so it may not tell them apart",
                         "lease-exclusion"};
  }
  return std::nullopt;
}

}  // namespace lockstep::inline workloads::lock
