#pragma once

#include "cli/subcommands.hpp"

namespace lockstep::cli {

// What may stand at the last of these words, which follow `lockstep` on a command line that is being typed.
// The scripts in completion/ read the answer's lines:
//   1. what the shell should add of its own: files, folders, commands or nothing;
//   2. the start of the last word that stays as it is, such as "--faults=delay,";
//   3. and on: the candidates for the rest of it, unfiltered, some with a tab and a description.
std::string completions(const Arguments& words);

}  // namespace lockstep::cli
