#pragma once

#include "cli/subcommands.hpp"

// The verbs, described for people.
namespace lockstep {

std::string overview();
std::string help_of(const Verb& verb);

}  // namespace lockstep
