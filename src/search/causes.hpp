// Code may break one check in several ways, and the commonest would hide the others.
#pragma once

#include "search/trial_runner.hpp"

namespace lockstep::search {

// The names of the faults that were injected before the check's example, in order and each once.
std::vector<std::string> causes_of(const TrialResult& result, std::string_view check);

// A check, and its shrunk witnesses. The first is given, with its questions.
struct CheckCauses {
  std::string check;
  std::vector<TrialResult> witnesses;
};

// Searches again with no fault, and then with each fault alone, and adds a witness for each cause that a
// check has none for. For a library it also searches with no fault where the first witness has one, since a
// bug may take two. It depends on the seed alone, so every shard finds the same. An interrupt ends it early,
// and so does an error, which it returns: the run has its verdict already.
std::optional<std::string> find_other_causes(const RunSpec& spec, std::vector<CheckCauses>& checks, int jobs);

}  // namespace lockstep::search
