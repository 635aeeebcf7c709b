#include <sstream>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/call_index.hpp"
#include "check/check.hpp"
#include "check/findings.hpp"
#include "check/id_map.hpp"
#include "check/party.hpp"
#include "check/suite.hpp"

namespace lockstep::inline check {
namespace {

using Group = CallIndex::Group;

std::vector<std::string> findings_in(const std::string& detail) {
  std::vector<std::string> findings;
  std::istringstream lines(detail);
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) findings.push_back(printable(line));
  }
  return findings;
}

// The group's own findings come first.
std::string findings_text(const Call& call, const std::vector<std::string>& findings, const Group& group) {
  constexpr std::size_t most_shown = 5;
  const char* who = call.subject == of_verify_command ? "The verify command" : "The recipe's verify function";
  if (findings.empty()) return fmt::format("{} failed, and gave no reason.", who);
  std::vector<std::size_t> order = group.findings;
  for (std::size_t index = 0; index < findings.size() && order.size() < most_shown; ++index)
    add_once(order, index);
  order.resize(std::min(order.size(), most_shown));
  std::vector<std::string> shown;
  for (const std::size_t index : order) shown.push_back(findings[index]);
  if (findings.size() > most_shown) shown.push_back(fmt::format("and {} more", findings.size() - most_shown));
  std::string text = fmt::format("{} found {}{}: {}", who, findings.size() < most_findings ? "" : "at least ",
                                 counted(std::ssize(findings), "problem"), joined(shown, "; "));
  if (!text.ends_with('.')) text += '.';
  const bool plain =
      group.names.empty() || (group.findings.size() == findings.size() && group.names.size() == 1);
  return plain ? text : fmt::format("{} The witness follows {}.", text, group.names.front());
}

// As many as fit in a story: of subjects the first calls, and of a key the last that were served.
std::vector<CallId> calls_to_show(const Group& group) {
  constexpr std::size_t most_of_subjects = 12;
  constexpr std::size_t most_of_keys = 4;
  std::vector<CallId> calls;
  if (group.kind == Group::Kind::subjects) {
    for (auto entry = group.entries.begin(); entry != group.entries.end() && calls.size() < most_of_subjects;
         ++entry)
      add_once(calls, (*entry)->call);
    return calls;
  }
  for (auto entry = group.entries.rbegin(); entry != group.entries.rend() && calls.size() < most_of_keys;
       ++entry) {
    if ((*entry)->served && (*entry)->key == group.entries.front()->key) add_once(calls, (*entry)->call);
  }
  return calls;
}

class Verify final : public CheckBase {
 public:
  using CheckBase::CheckBase;

  void feed(const Event& event) override {
    if (!rules_.verifies) return;
    index_.feed(event);
    if (const auto* done = event.as<Complete>()) {
      if (done->call.op == Op::verify) {
        judge(event, *done);
      } else {
        for (Pending& pending : pending_) pending.clients.insert(number(event.process));
      }
    } else if (const auto* fault = event.as<FaultStart>()) {
      if (event.process == Process::harness && !fault->effects.costs_time &&
          !fault->effects.only_flushes_scripts)
        last_server_fault_ = event.time;
    } else if (is_settled(event)) {
      last_settled_ = event.time;
      forget_judged_calls();
    }
  }

  Conclusion finish() override {
    if (!rules_.verifies) return Conclusion::skipped("the recipe has no verify function");
    if (unfinished_) return Conclusion::gave_up(*unfinished_);
    const bool ran = std::ranges::any_of(pending_, &Pending::ran);
    return ran ? Conclusion::held() : Conclusion::gave_up("verify never ran");
  }

 private:
  // The calls that the function, or the command, has yet to judge. The command may skip rounds.
  struct Pending {
    Time start{};
    Time former_start{};  // a call's effect may show only after its round
    IdSet clients;
    bool ran = false;
  };

  void forget_judged_calls() {
    Time needed = never;
    for (const Pending& pending : pending_) {
      if (pending.ran) needed = std::min(needed, pending.former_start);
    }
    if (needed != never) index_.forget_before(needed);
  }

  void judge(const Event& event, const Complete& done) {
    Pending& pending = pending_.at(done.call.subject == of_verify_command ? 1 : 0);
    pending.ran = true;
    if (done.outcome == Outcome::fail) report(event, done, pending);
    if (done.outcome == Outcome::info && !unfinished_) {
      unfinished_ = "verify did not run to its end: " +
                    printable(done.detail.empty() ? name_of(done.cause) : done.detail);
    }
    pending.former_start = std::exchange(pending.start, last_settled_);
    pending.clients.clear();
  }

  // One violation for each thing that is named, so that a fault on one order excuses no other.
  void report(const Event& event, const Complete& done, Pending& pending) {
    pending.clients.insert(number(event.process));
    const std::vector<std::string> findings = findings_in(done.detail);
    if (findings.size() >= most_findings && !unfinished_)
      unfinished_ =
          fmt::format("verify found too much: only {} findings at a time are judged", most_findings);
    std::vector<Group> groups = index_.groups(findings, pending.former_start, pending.start);
    if (groups.empty()) groups.emplace_back();
    for (const Group& group : groups) {
      Violation violation = group.names.empty() ? of_round(pending, event.time) : of_named(group, event.time);
      violation.summary = findings_text(done.call, findings, group);
      violation.calls.push_back(done.call.id);
      context_.report(std::move(violation));
    }
  }

  // The finding does not say which calls caused it, so all are party to it.
  [[nodiscard]] Violation of_round(const Pending& pending, Time now) const {
    Violation violation{.since = pending.start, .at = now};
    for (const std::int64_t client : pending.clients.sorted())
      violation.processes.push_back(static_cast<Process>(client));
    const auto keys = static_cast<std::int32_t>(rules_.keys.size());
    for (std::int32_t key = 0; key < keys; ++key) violation.keys.push_back(Key{key});
    return violation;
  }

  [[nodiscard]] Violation of_named(const Group& group, Time now) const {
    // What befalls a subject's clients later is not its cause, but a server may still lose what it wrote.
    Violation violation{.since = now, .at = group.kind == Group::Kind::keys ? now : last_server_fault_};
    for (const CallIndex::Entry* entry : group.entries) {
      violation.since = std::min(violation.since, entry->started);
      violation.at = std::max(violation.at, index_.last_effect(*entry));
      add_process(violation, entry->process);
      add_once(violation.keys, entry->key);
    }
    violation = without_repeats(std::move(violation));
    violation.calls = calls_to_show(group);
    return violation;
  }

  CallIndex index_{rules_};
  std::array<Pending, 2> pending_;
  Time last_settled_{};
  Time last_server_fault_{};
  std::optional<std::string> unfinished_;
};

}  // namespace

CheckKind verify() {
  return {.name = "verify",
          .summary = "Your own verify function or [verify] command finds nothing",
          .required_by_default = true,
          .make = make_check<Verify>};
}

}  // namespace lockstep::inline check
