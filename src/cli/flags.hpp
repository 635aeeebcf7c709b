#pragma once

#include <map>
#include <optional>

#include "cli/subcommands.hpp"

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

// The table of these flags and --help.
std::string flags_help(const std::vector<Flag>& known);

// To standard output. A reader that has gone is no error.
void print(std::string_view text);

}  // namespace lockstep::cli
