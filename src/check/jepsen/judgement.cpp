#include "check/jepsen/judgement.hpp"

#include <ranges>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/words.hpp"

namespace lockstep::inline check::jepsen {
namespace {

using linear::Answer;
using linear::Decision;

constexpr std::size_t most_before = 4;
constexpr std::size_t most_named = 4;

bool is_read(const History& history, const Call& call) {
  const std::string_view f = history.values.name(call.f);
  return f == "read" || f == "get";
}

Reading reading_of(const History& history, ModelName model, const Start& start, linear::Budget& budget) {
  if (model == ModelName::cas_register)
    return as_registers(history, start.value.value_or(Value::nil), budget);
  if (model == ModelName::multi_register) return as_multi_register(history, start.value, budget);
  return model == ModelName::mutex ? as_mutexes(history, budget) : as_strings(history, budget);
}

struct Finding {
  const Part* part = nullptr;
  Decision decision;

  [[nodiscard]] std::uint32_t call() const { return part->calls[decision.stuck]; }
};

class Examination {
 public:
  Examination(const History& history, ModelName model, const Start& start, linear::Budget& budget)
      : history_(history), budget_(budget), reading_(reading_of(history, model, start, budget)) {}

  // A key that is hard to decide must not keep a violation on another from being found.
  Judgement judge(bool explain) {
    std::vector<Finding> open;
    for (const Part& part : reading_.parts) open.push_back({&part, {.answer = Answer::unknown}});
    for (const int rounds : {2, 4, linear::Effort().rounds}) {
      if (open.size() == 1 && rounds != linear::Effort().rounds) continue;
      for (Finding& finding : open) examine(finding, {rounds, explain});
      std::erase_if(open, [](const Finding& finding) { return finding.decision.answer != Answer::unknown; });
      if (violation_) return tell_violation(open);
    }
    return open.empty() ? Judgement{} : tell_unknown(open);
  }

 private:
  [[nodiscard]] std::int64_t end_of(const Finding& finding) const {
    return history_.calls[finding.call()].completed.entry;
  }

  void examine(Finding& finding, linear::Effort effort) {
    if (!finding.decision.reason.empty()) return;
    try {
      const Object object = reading_.object_of(*finding.part, false);
      const std::size_t reached = finding.decision.stuck;
      finding.decision = linear::decide(object.model, object.operations, budget_, effort);
      if (finding.decision.answer == Answer::unknown)
        finding.decision.stuck = std::max(finding.decision.stuck, reached);
      if (finding.decision.answer != Answer::violated ||
          (violation_ && end_of(*violation_) < end_of(finding)))
        return;
      violation_ = finding;
      possible_ = texts_of(finding.decision.possible, object.show);
      if (contains(finding.decision.possible, linear::unseen_state)) spell_out(finding);
    } catch (const linear::OutOfBudget& limit) {
      if (finding.decision.answer == Answer::unknown) finding.decision.reason = limit.what();
    }
  }

  // The exact model can name the unseen states, if the history is an easy one.
  void spell_out(const Finding& finding) {
    const Object object = reading_.object_of(*finding.part, true);
    const Decision decision = linear::decide(object.model, object.operations, budget_, {.rounds = 2});
    if (decision.stuck == finding.decision.stuck && !decision.possible.empty())
      possible_ = texts_of(decision.possible, object.show);
  }

  Judgement tell_violation(const std::vector<Finding>& open) {
    Judgement judgement{.answer = Answer::violated, .culprit = violation_->call(), .possible = possible_};
    const Part& part = *violation_->part;
    add_context(history_, part.calls, judgement);
    std::string& summary = judgement.summary;
    summary = fmt::format("{} fits no order of the calls{}.",
                          call_text(history_, history_.calls[judgement.culprit], true),
                          part.name.empty() ? "" : " on " + part.name);
    if (!violation_->decision.first || !open.empty()) summary += " Some earlier calls are undecided.";
    if (!possible_.empty()) {
      summary += fmt::format("\nPossible while it ran: {}{}.", joined(possible_, ", "),
                             possible_.size() == linear::most_possible_states ? ", and perhaps more" : "");
    }
    std::vector<std::string> others;
    for (const std::uint32_t index : judgement.in_flight | std::views::reverse | std::views::take(most_named))
      others.insert(others.begin(), call_text(history_, history_.calls[index]));
    if (judgement.in_flight.size() > most_named)
      others.push_back(fmt::format("{} more", judgement.in_flight.size() - most_named));
    summary += others.empty() ? "\nNo other call was in flight." : "\nIn flight: " + listed(others) + ".";
    return judgement;
  }

  Judgement tell_unknown(const std::vector<Finding>& open) {
    auto placed = std::ranges::count(history_.calls, Outcome::ok, &Call::outcome);
    const auto all = placed;
    for (const Finding& finding : open) {
      placed -= std::ranges::count_if(finding.part->calls, [&](std::uint32_t index) {
        const Call& call = history_.calls[index];
        return call.outcome == Outcome::ok &&
               (finding.decision.stuck == 0 || call.completed.entry >= end_of(finding));
      });
    }
    const Finding& first = open.front();
    const std::string& name = first.part->name;
    return {
        Answer::unknown,
        fmt::format(
            "{}. It found an order for {} of {}, and got as far as {}{}",
            first.decision.reason.empty() ? "the search reached its greatest width" : first.decision.reason,
            placed, counted(all, "successful call"), call_text(history_, history_.calls[first.call()]),
            name.empty() ? "" : " on " + name)};
  }

  const History& history_;
  linear::Budget& budget_;
  Reading reading_;
  std::optional<Finding> violation_;
  std::vector<std::string> possible_;
};

}  // namespace

Judgement judge(const History& history, ModelName model, linear::Budget& budget, const Start& start,
                bool explain) {
  if (model == ModelName::bank) return audit_bank(history, start.total, budget);
  return Examination(history, model, start, budget).judge(explain);
}

void add_context(const History& history, const CallList& calls, Judgement& judgement) {
  const Call& culprit = history.calls[judgement.culprit];
  for (const std::uint32_t index : calls | std::views::reverse) {
    const Call& call = history.calls[index];
    if (index == judgement.culprit || call.invoked.entry > culprit.completed.entry) continue;
    const bool certain = call.outcome == Outcome::ok;
    if (!certain && is_read(history, call)) continue;
    if (!certain || call.completed.entry > culprit.invoked.entry) {
      judgement.in_flight.push_back(index);
    } else if (judgement.before.size() < most_before) {
      judgement.before.push_back(index);
    }
  }
  std::ranges::reverse(judgement.in_flight);
  std::ranges::reverse(judgement.before);
}

std::string request_text(const History& history, const Call& call) {
  const Values& values = history.values;
  const std::string f(values.name(call.f));
  const Value shown = f == "txn" && call.outcome == Outcome::ok ? call.result : call.argument;
  return is_read(history, call) || shown == Value::nil ? f : f + " " + values.show(shown);
}

std::string reply_text(const History& history, const Call& call) {
  return call.outcome == Outcome::ok && is_read(history, call) ? history.values.show(call.result) : "";
}

std::string call_text(const History& history, const Call& call, bool capital) {
  const std::string reply = reply_text(history, call);
  const std::string ending = call.outcome == Outcome::ok
                                 ? fmt::format(" to {}", history.position(call.completed))
                                 : ", outcome unknown";
  return fmt::format("{} {}'s {}{} ({}{})", capital ? "Process" : "process", call.process,
                     request_text(history, call), reply.empty() ? "" : " of " + reply,
                     history.show(call.invoked), ending);
}

}  // namespace lockstep::inline check::jepsen
