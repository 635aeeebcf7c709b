#pragma once

#include <string>
#include <string_view>
#include <vector>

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

}  // namespace lockstep::cli
