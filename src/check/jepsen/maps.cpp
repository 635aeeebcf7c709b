#include <algorithm>

#include <fmt/format.h>

#include "base/typed.hpp"
#include "check/jepsen/reader.hpp"

namespace lockstep::inline check::jepsen {
namespace {

std::int64_t line_feeds(std::string_view text) { return std::ranges::count(text, '\n'); }

// An entry that lacks a bracket or a quote swallows those after it, and must not pass for one that is cut
// off.
bool swallows_entries(std::string_view unfinished) {
  const std::size_t opening = unfinished.find('{');
  for (std::size_t at = unfinished.find('\n', opening); at != std::string_view::npos;
       at = unfinished.find('\n', at + 1)) {
    const std::string_view line = unfinished.substr(at + 1, unfinished.find('\n', at + 1) - at - 1);
    const std::size_t first = line.find_first_not_of(" \t,");
    if (first != std::string_view::npos && (line[first] == '{' || line[first] == '#') &&
        line.find("process") != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

// Maps, bare or in one vector or list. A step that runs out of text is taken again with more.
class MapReader {
 public:
  MapReader(TextSource& source, History& history, std::int64_t& line)
      : source_(source), history_(history), line_(line), parser_(history.format, history.values) {}

  void read() {
    while (true) {
      const Progress progress = try_step();
      if (progress == Progress::made) continue;
      if (source_.text().size() <= longest_entry && source_.more()) continue;
      line_ += line_feeds(source_.text().substr(0, opening_));
      check_length(source_.text().size());
      if (progress == Progress::inside && swallows_entries(source_.text().substr(opening_)))
        throw BadLine("this entry is never closed");
      if (progress == Progress::inside || closer_ != 0) history_.cut_off = fmt::format("line {}", line_);
      return;
    }
  }

 private:
  enum class Progress : std::uint8_t { made, between, inside };

  Progress try_step() {
    const std::string_view text = source_.text();
    parser_.start(text, false);
    opening_ = 0;
    std::optional<Entry> entry;
    try {
      const std::optional<char> next = parser_.peek();
      opening_ = parser_.position();
      if (!next) return Progress::between;
      if (!punctuation(*next)) entry = parser_.entry();
    } catch (const Parser::EndOfText&) {
      return Progress::inside;
    } catch (const BadLine& problem) {
      const std::int64_t further = line_feeds(text.substr(opening_, parser_.position() - opening_));
      line_ += line_feeds(text.substr(0, opening_));
      throw BadLine(problem.what() + (further == 0 ? "" : fmt::format(", in line {}", line_ + further)) +
                    hidden_cause(line_of(text.substr(opening_), static_cast<std::size_t>(further) + 1)));
    }
    line_ += line_feeds(text.substr(0, opening_));
    check_length(parser_.position());
    if (entry) history_.add(*entry, line_);
    comma_due_ = entry && history_.format == Format::json && closer_ != 0;
    begun_ = true;
    line_ += line_feeds(text.substr(opening_, parser_.position() - opening_));
    source_.consume(parser_.position());
    return Progress::made;
  }

  // Takes what may stand between entries.
  bool punctuation(char next) {
    if (closed_) throw BadLine("there is more after the history's closing bracket");
    if (!begun_ && (next == '[' || next == '(')) {
      closer_ = next == '[' ? ']' : ')';
    } else if (closer_ != 0 && next == closer_) {
      closer_ = 0;
      closed_ = true;
    } else if (!comma_due_) {
      return false;
    } else if (next != ',') {
      throw BadLine("a comma is missing");
    }
    parser_.skip_one();
    return true;
  }

  TextSource& source_;
  History& history_;
  std::int64_t& line_;
  Parser parser_;
  std::size_t opening_ = 0;  // of the step at hand, in the source's text
  char closer_ = 0;
  bool begun_ = false;
  bool closed_ = false;
  bool comma_due_ = false;
};

}  // namespace

void read_maps(TextSource& source, History& history, std::int64_t& line) {
  MapReader(source, history, line).read();
}

}  // namespace lockstep::inline check::jepsen
