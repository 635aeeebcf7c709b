#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lockstep::report {

enum class Color : std::uint8_t { plain, bold, dim, red, green, yellow };

// Text for a terminal. Whatever passes through it is made printable first, so users' text stays text.
class Painter {
 public:
  explicit Painter(bool colour) : colour_(colour) {}
  // In colour if standard output is a terminal, and NO_COLOR does not forbid it.
  static Painter for_stdout();

  [[nodiscard]] std::string operator()(std::string_view text, Color color = Color::plain) const;
  // The same as a whole line, after that many spaces.
  [[nodiscard]] std::string line(std::string_view text, Color color = Color::plain,
                                 std::size_t indent = 0) const {
    return std::string(indent, ' ') + (*this)(text, color) + "\n";
  }

 private:
  bool colour_;
};

struct Cell {
  std::string text;
  Color color = Color::plain;
  bool right = false;  // aligned so
};

using Rows = std::vector<std::vector<Cell>>;

// Rows under one another, in columns. A row's last cell may run past its column.
std::string in_columns(const Rows& rows, std::size_t indent, const Painter& painter);

}  // namespace lockstep::report
