#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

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

// All that there is to a verb. The parser, the help, the man page and completion read the same one.
struct Verb {
  std::string_view name;
  std::string_view summary;
  std::string operands;
  std::string_view description;
  std::vector<Example> examples;
  std::vector<Flag> flags;
  Exit (*perform)(const Flags&);
};

const std::vector<Verb>& all_verbs();
// Throws InputError.
const Verb& verb_named(const std::string& name);

// Each is defined in the file of its name.
Verb run_verb();
Verb compare_verb();
Verb replay_verb();
Verb check_verb();
Verb merge_verb();
Verb report_verb();
Verb list_verb();
Verb init_verb();
Verb go_overlay_verb();
Verb help_verb();

}  // namespace lockstep
