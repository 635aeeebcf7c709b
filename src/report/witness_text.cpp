// A witness as the terminal shows it.
#include <fmt/format.h>

#include "base/names.hpp"
#include "report/forms.hpp"

namespace lockstep::report {
namespace {

// Why a violation does not fail the run, and how it compares with the baseline, in brackets.
std::string standing_text(const CheckReport& check) {
  std::vector<std::string> words;
  if (check.decisive() && check.expected) words.emplace_back("expected");
  if (!check.decisive())
    words.emplace_back(check.tolerated == check.violations ? "tolerated" : "not required");
  if (check.change) words.emplace_back(name_of(*check.change));
  return words.empty() ? "" : " (" + joined(words, ", ") + ")";
}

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
  const std::string who =
      line.process == Process::harness ? "" : fmt::format("client {}", number(line.process));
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

}  // namespace

std::string witness_text(const std::string& recipe, const CheckReport& check, const Painter& painter) {
  const Witness& witness = check.witness.value();
  const Story& story = witness.story;
  const std::string size =
      fmt::format("  ({}, {})", counted(story.count(StoryLine::Kind::command), "command"),
                  counted(story.count(StoryLine::Kind::fault), "fault"));
  std::string text = painter(recipe + "  " + check.name + " ", Color::bold) +
                     painter((check.decisive() ? "VIOLATED" : "violated") + standing_text(check),
                             check.decisive() ? Color::red : Color::yellow) +
                     (story.unit.empty() ? size : "") + "\n";
  Rows rows;
  for (const StoryLine& line : story.lines) rows.push_back(story_row(line, story.unit));
  text += paragraph(witness.summary, painter) + in_columns(rows, 4, painter);
  if (story.omitted > 0)
    text +=
        painter.line(fmt::format("({} more in the history)", counted(story.omitted, "line")), Color::dim, 4);
  return text;
}

std::string witnesses_text(const std::string& recipe, CheckReport check, const std::filesystem::path& folder,
                           const Painter& painter) {
  std::vector<Witness> all = std::move(check.other_witnesses);
  all.insert(all.begin(), check.witness.value());
  std::vector<std::string> texts;
  for (const Witness& witness : all) {
    check.witness = witness;
    std::string& text = texts.emplace_back(witness_text(recipe, check, painter));
    if (!witness.replay.empty())
      text += painter.line("Replay: " + replay_command(folder, witness.replay), Color::dim);
  }
  return joined(texts, "\n");
}

}  // namespace lockstep::report
