#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/check.hpp"
#include "check/party.hpp"
#include "check/words.hpp"

namespace lockstep::checks {
namespace {

// An error that quotes a key or an argument may differ every time.
constexpr std::size_t most_errors = 32;

class NoUnexplainedError final : public Check {
 public:
  explicit NoUnexplainedError(CheckContext context) : context_(context) {}

  void feed(const Event& event) override {
    if (const auto* done = event.as<Complete>()) {
      answered_ = answered_ || done->outcome != Outcome::info;
      if (is_news(done->cause, done->detail)) {
        report(event, Party::of(event, *done), keys_of(done->call), name_of(done->call.op), done->detail);
      }
    } else if (const auto* task = event.as<TaskFailed>()) {
      if (is_news(task->cause, task->detail)) {
        report(event, {task->call, event.process, event.time}, {}, "background task", task->detail);
      }
    } else if (event.as<FaultStart>() != nullptr) {
      faulted_ = true;
    }
  }

  Conclusion finish() override {
    return answered_ ? Conclusion::held() : Conclusion::no_evidence("no call ran to its end");
  }

 private:
  bool is_news(Cause cause, const std::string& error) {
    return cause == Cause::server && !faulted_ && errors_.size() < most_errors &&
           errors_.insert(error).second;
  }

  void report(const Event& event, Party party, std::vector<Key> keys, std::string_view what,
              const std::string& error) const {
    Violation violation =
        violation_at(event.time, std::move(keys),
                     fmt::format("{}'s {} ended on an error from the server before any fault had struck: {}",
                                 clients_text({event.process}, true), what, printable(error)));
    party.join(violation);
    context_.report(std::move(violation));
  }

  CheckContext context_;
  std::set<std::string> errors_;
  bool faulted_ = false;
  bool answered_ = false;
};

}  // namespace

CheckKind no_unexplained_error() {
  return {.name = "no-unexplained-error",
          .summary = "No call ends on a server's error reply before any fault has struck",
          .required_by_default = true,
          .make = make_check<NoUnexplainedError>};
}

}  // namespace lockstep::checks
