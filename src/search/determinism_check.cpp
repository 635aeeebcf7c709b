#include "search/determinism_check.hpp"

#include <fmt/format.h>

#include "report/witness.hpp"

namespace lockstep::search {
namespace {

using Cursor = std::vector<Event>::const_iterator;

Cursor next_command(Cursor from, Cursor end) {
  return std::find_if(from, end, [](const Event& event) { return event.as<Exchange>() != nullptr; });
}

// A fixed script has another text and SHA from its first use on, which says nothing about what it does.
bool alike(Event left, Event right) {
  for (Event* event : {&left, &right}) {
    std::vector<std::string>& words = std::get<Exchange>(event->body).words;
    if (words.size() > 1 && words.front().starts_with("EVAL")) words[1].clear();
  }
  return left == right;
}

std::string told(Cursor command, Cursor end) {
  if (command == end) return "nothing more was sent";
  const auto& exchange = std::get<Exchange>(command->body);
  const std::string who = command->process == Process::harness
                              ? "the harness"
                              : fmt::format("client {}", number(command->process));
  return fmt::format("{} sent {} at {} and got {}", who, report::show_command(exchange.words),
                     show_time(command->time), exchange.reply);
}

}  // namespace

std::optional<std::string> first_difference(const TrialResult& first, std::string_view earlier,
                                            const TrialResult& second, std::string_view later) {
  auto left = next_command(first.events.begin(), first.events.end());
  auto right = next_command(second.events.begin(), second.events.end());
  for (int count = 1; left != first.events.end() || right != second.events.end(); ++count) {
    if (left == first.events.end() || right == second.events.end() || !alike(*left, *right)) {
      return fmt::format("command {} differs: {}, {}; {}, {}", count, earlier, told(left, first.events.end()),
                         later, told(right, second.events.end()));
    }
    left = next_command(left + 1, first.events.end());
    right = next_command(right + 1, second.events.end());
  }
  return std::nullopt;
}

std::vector<std::string> unused_decisions(const Decisions& decisions, const TrialResult& result) {
  std::vector<std::string> unused;
  for (const Decision& decision : decisions) {
    const auto same = [&](const Decision& made) {
      return made.label == decision.label && made.topic == decision.topic;
    };
    const bool absence = decision.topic == topics::skip.name || decision.topic == topics::leave.name;
    if (absence || std::ranges::any_of(result.decisions, same)) continue;
    const Label& label = decision.label;
    unused.push_back(
        fmt::format("{} in iteration {} of slot {}{}", decision.topic, label.call + 1, label.client,
                    label.point > 0 ? fmt::format(", at command {} of its call", label.point / 2 + 1) : ""));
  }
  return unused;
}

std::optional<std::string> difference_of_rerun(TrialRunner& runner, const TrialResult& result) {
  const std::int64_t trial = result.header.trial;
  Scripted chooser(result.decisions);
  const TrialResult again = runner.run(trial, chooser);
  if (again.hash == result.hash) return std::nullopt;
  return fmt::format("in trial {}, {}", trial,
                     first_difference(result, "at first", again, "the second time")
                         .value_or("the same commands led to other results"));
}

void note_difference(const std::string& difference, RunReport& report) {
  report.difference = difference;
  report.notes.push_back("it does not repeat, so its digest and replays may vary: " + difference);
}

void DeterminismCheck::consider(const TrialResult& result, RunReport& report) {
  constexpr std::int64_t one_in = 40;
  if (considered_++ % one_in != 0 || !report.difference.empty()) return;
  if (!runner_) runner_.emplace(spec_);
  const std::optional<std::string> difference = difference_of_rerun(*runner_, result);
  ++report.reruns;
  if (difference) note_difference(*difference, report);
}

}  // namespace lockstep::search
