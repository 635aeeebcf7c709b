#pragma once

#include <string>
#include <vector>

namespace lockstep {

enum class Exit : int { pass = 0, violation = 1, bad_input = 2, inconclusive = 3, environment = 4 };

using Arguments = std::vector<std::string>;

// Each is defined in the file of its name, and gets the arguments after its own.
Exit run_verb(const Arguments& arguments);
Exit compare_verb(const Arguments& arguments);
Exit replay_verb(const Arguments& arguments);
Exit check_verb(const Arguments& arguments);
Exit merge_verb(const Arguments& arguments);
Exit report_verb(const Arguments& arguments);
Exit list_verb(const Arguments& arguments);
Exit init_verb(const Arguments& arguments);

}  // namespace lockstep
