#include <sstream>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/check.hpp"
#include "check/id_map.hpp"
#include "check/suite.hpp"

namespace lockstep::inline check {
namespace {

std::string findings_text(const std::string& detail) {
  constexpr std::int64_t most_shown = 5;
  std::vector<std::string> shown;
  std::int64_t count = 0;
  std::istringstream lines(detail);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && ++count <= most_shown) shown.push_back(printable(line));
  }
  if (count == 0) return "The recipe's verify function failed, and gave no reason.";
  if (count > most_shown) shown.push_back(fmt::format("and {} more", count - most_shown));
  return fmt::format("The recipe's verify function found {}: {}", counted(count, "problem"),
                     joined(shown, "; "));
}

class Verify final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    if (!rules_.verifies) return;
    if (const auto* done = event.as<Complete>()) {
      if (done->call.op == Op::verify) {
        judge(event, *done);
      } else {
        clients_.insert(number(event.process));
      }
    } else if (is_settled(event)) {
      last_settled_ = event.time;
    }
  }

  Conclusion finish() override {
    if (!rules_.verifies) return Conclusion::skipped("the recipe has no verify function");
    if (unfinished_) return Conclusion::gave_up("verify did not run to its end: " + *unfinished_);
    return ran_ ? Conclusion::held() : Conclusion::gave_up("verify never ran");
  }

 private:
  void judge(const Event& event, const Complete& done) {
    ran_ = true;
    if (done.outcome == Outcome::fail) report(event, done);
    if (done.outcome == Outcome::info && !unfinished_) {
      unfinished_ = printable(done.detail.empty() ? name_of(done.cause) : done.detail);
    }
    round_start_ = last_settled_;
    clients_.clear();
  }

  // A finding does not say which calls caused it, so the whole round is party to it.
  void report(const Event& event, const Complete& done) {
    clients_.insert(number(event.process));
    Violation violation{.summary = findings_text(done.detail),
                        .since = round_start_,
                        .at = event.time,
                        .calls = {done.call.id}};
    for (const std::int64_t client : clients_.sorted())
      violation.processes.push_back(static_cast<Process>(client));
    const auto keys = static_cast<std::int32_t>(rules_.keys.size());
    for (std::int32_t key = 0; key < keys; ++key) violation.keys.push_back(Key{key});
    context_.report(std::move(violation));
  }

  IdSet clients_;  // of this round
  Time round_start_{};
  Time last_settled_{};
  bool ran_ = false;
  std::optional<std::string> unfinished_;
};

}  // namespace

CheckKind verify() {
  return {.name = "verify",
          .summary = "The recipe's own verify function finds nothing",
          .required_by_default = true,
          .make = make_check<Verify>};
}

}  // namespace lockstep::inline check
