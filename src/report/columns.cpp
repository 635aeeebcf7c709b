#include "report/columns.hpp"

#include <cstdlib>

#include <boost/locale/encoding_utf.hpp>
#include <unistd.h>
#include <utf8proc.h>

#include "base/names.hpp"
#include "base/text.hpp"

namespace lockstep::report {
namespace {

// In a terminal's columns, of which a character takes none, one or two.
std::size_t width_of(const Cell& cell) {
  int width = 0;
  for (const char32_t code : boost::locale::conv::utf_to_utf<char32_t>(printable(cell.text)))
    width += utf8proc_charwidth(static_cast<utf8proc_int32_t>(code));
  return static_cast<std::size_t>(width);
}

}  // namespace

Painter Painter::for_stdout() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  const bool forbidden = (no_colour != nullptr && *no_colour != 0) ||
                         (terminal != nullptr && std::string_view(terminal) == "dumb");
  return Painter(isatty(STDOUT_FILENO) != 0 && !forbidden);
}

std::string Painter::operator()(std::string_view text, Color color) const {
  if (!colour_ || color == Color::plain) return printable(text);
  constexpr auto codes = name_list("0", "1", "2", "1;31", "32", "33");
  return "\x1b[" + std::string(codes.at(number(color))) + "m" + printable(text) + "\x1b[0m";
}

std::string in_columns(const Rows& rows, std::size_t indent, const Painter& painter) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column + 1 < row.size(); ++column)
      widths[column] = std::max(widths[column], width_of(row[column]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent, ' ');
    for (std::size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      const std::string padding(widths[column] - std::min(widths[column], width_of(cell)), ' ');
      line +=
          (cell.right ? padding + painter(cell.text, cell.color) : painter(cell.text, cell.color) + padding) +
          "  ";
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace lockstep::report
