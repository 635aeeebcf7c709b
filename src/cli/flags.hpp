#pragma once

#include <map>
#include <optional>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "cli/subcommands.hpp"
#include "report/columns.hpp"

namespace lockstep::cli {

// A subcommand's command line. Throws InputError.
class Flags {
 public:
  Flags(const Arguments& arguments, const Subcommand& subcommand);

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] std::optional<std::string> value(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> values(const std::string& name) const;
  [[nodiscard]] std::optional<int> integer(const std::string& name, int least, int most) const;
  [[nodiscard]] const std::vector<std::string>& operands() const { return operands_; }

 private:
  std::map<std::string, std::vector<std::string>> values_;
  std::vector<std::string> operands_;
};

// The enumerator that was meant. Otherwise throws InputError, which opens with `complaint`.
template <typename Enum>
Enum choice_named(const std::string& typed, std::string_view complaint) {
  if (const auto meant = named_as_typed<Enum>(typed)) return *meant;
  throw InputError(fmt::format("{} \"{}\"{}", complaint, typed, suggestion(typed, all_names<Enum>())));
}

// The table of these flags and --help.
std::string flags_help(const std::vector<Flag>& known);

// To standard output. A reader that has gone is no error.
void print(std::string_view text);
void print_line(std::string_view text, report::Color color = report::Color::plain);

}  // namespace lockstep::cli
