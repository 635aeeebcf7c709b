#pragma once

#include <filesystem>
#include <mutex>
#include <set>

#include "base/names.hpp"
#include "base/template.hpp"
#include "base/time.hpp"

namespace lockstep::inline workload {

// A scenario's [verify], for one recipe.
struct VerifySpec {
  Template command;
  std::optional<Template> reset;
  Duration timeout = std::chrono::seconds(30);
  std::filesystem::path folder;  // in which they run

  // What the trials of a run tell each other, so that they do not all wait for a command that hangs.
  struct Hangs {
    std::mutex mutex;
    std::string first;                  // what was said of it; empty if nothing has hung
    std::set<std::uint64_t> completed;  // hashes of the inputs on which the command has ended
  };
  mutable Hangs hangs_of_command;
  mutable Hangs hangs_of_reset;

  [[nodiscard]] bool uses(std::string_view placeholder) const {
    return contains(command.names(), placeholder) || (reset && contains(reset->names(), placeholder));
  }
};

}  // namespace lockstep::inline workload
