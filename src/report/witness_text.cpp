// A witness as the terminal shows it.
#include <set>
#include <span>

#include <fmt/format.h>

#include "base/names.hpp"
#include "report/forms.hpp"

namespace lockstep::report {
namespace {

std::string paragraph(std::string_view text, const Painter& painter) {
  std::string lines;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    lines += painter.line(text.substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

std::vector<Cell> story_row(const StoryLine& line, const std::string& unit) {
  if (!unit.empty()) {
    return {{fmt::format("{} {}", unit, line.time.count()), Color::dim},
            {fmt::format("process {}", number(line.process))},
            {line.text},
            {line.reply}};
  }
  if (line.omitted > 0) return {{"...", Color::dim, true}, {line.text, Color::dim}};
  const std::string who =
      line.process == Process::harness ? "" : fmt::format("client {}", number(line.process));
  // Only a stored report has repeats.
  const std::string repeats = line.repeats > 1 ? fmt::format("  ({} times)", line.repeats) : "";
  std::vector<Cell> row = {{show_time(line.time), Color::dim, true}, {who}};
  if (line.kind == StoryLine::Kind::command) {
    row.insert(row.end(), {{line.op, Color::dim}, {line.text}, {line.reply + repeats}});
  } else {
    row.push_back({"-- " + line.text + " --" + repeats,
                   line.kind == StoryLine::Kind::fault ? Color::yellow : Color::dim});
  }
  return row;
}

std::string cause_text(const Witness& witness) {
  if (!witness.causes) return "";
  return witness.causes->empty() ? " with no fault" : " under " + listed(*witness.causes);
}

std::string story_text(const Witness& witness, const Painter& painter) {
  const Story& story = witness.story;
  Rows rows;
  int unmarked = story.omitted;
  for (const StoryLine& line : story.lines) {
    rows.push_back(story_row(line, story.unit));
    unmarked -= line.omitted;
  }
  std::string text = paragraph(witness.summary, painter) + in_columns(rows, 4, painter);
  if (unmarked > 0)
    text += painter.line(fmt::format("({} not shown)", counted(unmarked, "other line")), Color::dim, 4);
  return witness.fix.empty() ? text : text + painter.line("Usual fix: " + witness.fix);
}

std::set<std::pair<std::string, std::string>> commands_of(const Witness& witness) {
  std::set<std::pair<std::string, std::string>> commands;
  for (const StoryLine& line : witness.story.lines) {
    const std::string name = line.text.substr(0, line.text.find(' '));
    if (line.kind == StoryLine::Kind::command) commands.emplace(line.op, name == "EVALSHA" ? "EVAL" : name);
  }
  return commands;
}

// The same bug, most likely, whichever fault opened the way to it.
bool tells_the_same(const Witness& told, const Witness& other) {
  // A race's sentence opens with its clients.
  const auto advice = [](const Witness& witness) { return witness.fix.substr(witness.fix.rfind(';') + 1); };
  if (!other.causes || other.causes->empty() || other.causes == told.causes) return false;
  if (advice(told) != advice(other)) return false;
  // Scripts all look alike, so beside a bug that needs no fault only the advice can tell.
  if (told.causes && told.causes->empty()) return !told.fix.empty();
  return std::ranges::includes(commands_of(told), commands_of(other));
}

}  // namespace

std::string standing_text(const CheckReport& check) {
  std::vector<std::string> words;
  if (check.decisive() && check.expected) words.emplace_back("expected");
  if (!check.decisive())
    words.emplace_back(check.tolerated == check.violations ? "tolerated" : "not required");
  if (check.change) words.emplace_back(name_of(*check.change));
  return words.empty() ? "" : " (" + joined(words, ", ") + ")";
}

std::string witness_text(const std::string& recipe, const CheckReport& check, const Painter& painter) {
  const Witness& witness = check.witness.value();
  const Story& story = witness.story;
  const std::string size =
      fmt::format("  ({}, {})", counted(story.count(StoryLine::Kind::command), "command"),
                  counted(story.count(StoryLine::Kind::fault), "fault"));
  return painter(recipe + "  " + check.name + " ", Color::bold) +
         painter((check.decisive() ? "VIOLATED" : "violated") + standing_text(check),
                 check.decisive() ? Color::red : Color::yellow) +
         painter(cause_text(witness)) + (story.unit.empty() ? size : "") + "\n" +
         story_text(witness, painter);
}

std::string witnesses_text(const std::string& recipe, CheckReport check, const std::filesystem::path& folder,
                           const Painter& painter, bool every_story) {
  std::vector<Witness> all = std::move(check.other_witnesses);
  all.insert(all.begin(), check.witness.value());
  std::vector<std::string> texts;
  for (auto witness = all.begin(); witness != all.end(); ++witness) {
    check.witness = *witness;
    std::string& text = texts.emplace_back(witness_text(recipe, check, painter));
    if (!witness->replay.empty())
      text += painter.line("Replay: " + replay_command(folder, witness->replay), Color::dim);
    const auto alike = std::stable_partition(witness + 1, all.end(), [&](const Witness& other) {
      return every_story || !tells_the_same(*witness, other);
    });
    std::vector<std::string> causes;
    for (const Witness& other : std::span(alike, all.end()))
      add_once(causes, joined(other.causes.value(), " with "));
    all.erase(alike, all.end());
    if (!causes.empty()) {
      text += painter.line(fmt::format("It also breaks under {}. --verbose shows {}.", listed(causes, "or"),
                                       causes.size() > 1 ? "those witnesses" : "that witness"),
                           Color::dim);
    }
  }
  return joined(texts, "\n");
}

}  // namespace lockstep::report
