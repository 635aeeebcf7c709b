#pragma once

#include <string>
#include <vector>

namespace lockstep::bench {

// A recipe with one slip, in its Lua or in one of its scripts.
struct Mutant {
  int line = 0;
  std::string change;  // "`<` to `>=`"
  std::string text;
};

// Every flipped comparison, dropped statement or `tonumber`, pair of swapped arguments and changed unit.
std::vector<Mutant> mutants_of(const std::string& recipe);

}  // namespace lockstep::bench
