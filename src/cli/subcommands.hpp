// The command line. A subcommand returns its exit status or throws, and main() turns what was thrown into a
// message and a status.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "report/columns.hpp"

namespace lockstep::cli {

enum class Exit : int { pass = 0, violation = 1, bad_input = 2, inconclusive = 3, environment = 4 };

using Arguments = std::vector<std::string>;

class Flags;

struct Flag {
  std::string name;
  std::string value;  // its name in the help, which also tells completion what to offer; empty for a switch
  std::string help;
  bool repeats = false;
};

struct Example {
  std::string_view purpose;
  std::string_view arguments;
};

// All that there is to a subcommand. The parser, the help, the man page and completion read the same one.
struct Subcommand {
  std::string_view name;
  std::string_view summary;
  std::string operands;
  std::string_view description;
  std::vector<Example> examples;
  std::vector<Flag> flags;
  Exit (*perform)(const Flags&);
};

const std::vector<Subcommand>& all_subcommands();
// Throws InputError.
const Subcommand& subcommand_named(const std::string& name);

// Each is defined in the file of its name.
Subcommand run_command();
Subcommand compare_command();
Subcommand replay_command();
Subcommand check_command();
Subcommand merge_command();
Subcommand report_command();
Subcommand list_command();
Subcommand init_command();
Subcommand go_overlay_command();
Subcommand help_command();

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

// To standard output. A reader that has gone is no error.
void print(std::string_view text);
void print_line(std::string_view text, report::Color color = report::Color::plain);

std::string overview();
std::string help_of(const Subcommand& subcommand);

// What may stand at the last of these words, which follow `lockstep` on a command line that is being typed.
// The scripts in completion/ read the answer's lines:
//   1. what the shell should add of its own: files, folders, commands or nothing;
//   2. the start of the last word that stays as it is, such as "--faults=delay,";
//   3. and on: the candidates for the rest of it, unfiltered, some with a tab and a description.
std::string completions(const Arguments& words);

}  // namespace lockstep::cli
