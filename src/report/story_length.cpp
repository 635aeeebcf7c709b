// Keeps a story short, and says at each place what is left out there.
#include <numeric>
#include <ranges>

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/words.hpp"
#include "report/story_draft.hpp"

namespace lockstep::report {
namespace {

constexpr std::size_t most_lines = 40;
// Unless the trial is shrunk:
constexpr std::size_t most_context_lines = 8;
constexpr std::size_t most_faults = 8;
constexpr std::size_t most_lines_beside_race = 12;

using Gap = std::vector<const Draft*>;

// Calls `show` for each line that is shown, and `mark` for each stretch in between that a reader would miss:
// lines that bear on the violation, and all commands on the keys that the story shows. Returns how many
// others are left out.
int walk(const Drafts& drafts, const std::vector<bool>& shown, const auto& show, const auto& mark) {
  std::set<std::string_view> keys;
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    if (shown[index] && drafts[index].key != nullptr) keys.insert(*drafts[index].key);
  }
  int others = 0;
  bool begun = false;
  Gap gap;
  const auto close_gap = [&] {
    // It would take as much space to say that one line is missing.
    if (gap.size() == 1) show(*gap.front());
    if (gap.size() > 1) mark(gap);
    gap.clear();
  };
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    const Draft& draft = drafts[index];
    if (shown[index]) {
      close_gap();
      show(draft);
      begun = true;
    } else if (draft.weight > (begun ? Weight::aside : Weight::context) ||
               (begun && draft.key != nullptr && keys.contains(*draft.key))) {
      gap.push_back(&draft);
    } else if (draft.line.process != Process::harness) {
      ++others;
    }
  }
  // Nobody misses what follows the last line, if it has no part in the violation.
  while (!gap.empty() && gap.back()->weight == Weight::aside) {
    gap.pop_back();
    ++others;
  }
  close_gap();
  return others;
}

std::size_t length_of(const Drafts& drafts, const std::vector<bool>& shown) {
  std::size_t length = 0;
  const auto count = [&](const auto& /*line*/) { ++length; };
  walk(drafts, shown, count, count);
  return length;
}

std::string some_of(std::vector<std::string> names) {
  constexpr std::size_t most = 4;
  if (names.size() > most) {
    names.resize(most - 1);
    names.emplace_back("others");
  }
  return listed(names);
}

// "33 commands left out: SET by client 2, each answered nil"
std::string gap_text(const Gap& gap) {
  constexpr std::size_t longest_reply = 24;
  std::vector<std::string> titles;
  std::vector<std::string> faults;
  std::set<std::string_view> replies;
  std::set<Process> clients;
  std::int64_t commands = 0;
  std::int64_t fault_count = 0;
  for (const Draft* draft : gap) {
    if (draft->fault != nullptr) {
      ++fault_count;
      add_once(faults, draft->fault->name);
    }
    if (draft->line.kind != StoryLine::Kind::command) continue;
    ++commands;
    add_once(titles, printable(draft->title));
    replies.insert(draft->command == nullptr ? draft->line.reply : draft->command->reply);
    if (draft->line.process != Process::harness) clients.insert(draft->line.process);
  }
  std::vector<std::string> counts;
  if (commands > 0) counts.push_back(counted(commands, "command"));
  if (fault_count > 0)
    counts.push_back(fmt::format("{} ({})", counted(fault_count, "fault"), some_of(faults)));
  if (counts.empty()) counts.push_back(counted(std::ssize(gap), "note"));
  std::string text = listed(counts) + " left out";
  if (commands == 0) return text;
  text += ": " + some_of(titles);
  if (clients.size() > 3) text += fmt::format(" by {} clients", clients.size());
  if (clients.size() <= 3 && !clients.empty())
    text += " by " + clients_text({clients.begin(), clients.end()});
  if (replies.size() == 1)
    text += (commands > 1 ? ", each answered " : ", answered ") + shortened(*replies.begin(), longest_reply);
  return text;
}

StoryLine line_of(const Draft& draft) {
  StoryLine line = draft.line;
  if (const Exchange* command = draft.command) {
    line.op = op_of(*draft.span, command->background);
    line.text =
        (command->node == 0 ? "" : fmt::format("node {}: ", command->node)) + show_command(command->words);
    line.reply = command->reply + line.reply;
  }
  if (!draft.sharers.empty())
    line.text += fmt::format(" (in one process with {})", clients_text(draft.sharers));
  return line;
}

}  // namespace

LineChoice choose_lines(const Drafts& drafts, bool whole, bool explains) {
  std::vector<std::size_t> order;
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    if (drafts[index].weight >= Weight::context) order.push_back(index);
  }
  // Calls go as a whole, the earliest first. The harness's own say how things began and ended.
  std::ranges::sort(order, std::greater(), [&](std::size_t index) {
    const Draft& draft = drafts[index];
    const bool frames = draft.span != nullptr && draft.line.process == Process::harness;
    return std::tuple(draft.weight, frames, draft.span == nullptr ? draft.line.time : draft.span->started,
                      index);
  });
  LineChoice choice{.shown = std::vector<bool>(drafts.size()), .complete = order.size() <= most_lines};
  std::vector<std::size_t> taken;
  std::size_t context = 0;
  std::size_t faults = 0;
  for (const std::size_t index : order) {
    const Draft& draft = drafts[index];
    if (taken.size() == most_lines) break;
    if (!whole && explains && draft.weight <= Weight::named && taken.size() >= most_lines_beside_race &&
        draft.line.process != Process::harness)
      continue;
    if (!whole && draft.fault != nullptr && ++faults > (draft.weight == Weight::context ? 2 : most_faults))
      continue;
    if (!whole && draft.weight == Weight::context && ++context > most_context_lines) continue;
    taken.push_back(index);
    choice.shown[index] = true;
  }
  for (; length_of(drafts, choice.shown) > most_lines; taken.pop_back()) {
    choice.shown[taken.back()] = false;
    choice.complete = false;
  }
  return choice;
}

Story story_of(const Drafts& drafts, const LineChoice& choice) {
  Story story;
  const int others = walk(
      drafts, choice.shown, [&](const Draft& draft) { story.lines.push_back(line_of(draft)); },
      [&](const Gap& gap) {
        story.lines.push_back({.kind = StoryLine::Kind::note,
                               .time = gap.front()->line.time,
                               .text = gap_text(gap),
                               .omitted = static_cast<int>(gap.size())});
        story.omitted += static_cast<int>(gap.size());
      });
  story.omitted += others;
  return story;
}

}  // namespace lockstep::report
