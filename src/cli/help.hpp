#pragma once

#include "cli/subcommands.hpp"

// The subcommands, described for people.
namespace lockstep::cli {

std::string overview();
std::string help_of(const Subcommand& subcommand);

}  // namespace lockstep::cli
