#pragma once

#include <string_view>

#include "history/event.hpp"
#include "redis/protocol/resp.hpp"

namespace lockstep {

// Tells whether a limiter's cost has any effect. Recipes share a list of arguments among several scripts, so
// one that counts calls may be handed a cost, give it a name, and use neither that name nor some others.
class CostUse {
 public:
  // `script` is the text that the command runs, if any. The cost should be a number that nothing else is.
  void note(const Call& call, const redis::Command& command, std::string_view script);
  [[nodiscard]] bool unused() const { return dropped_ && !used_; }

 private:
  bool dropped_ = false;
  bool used_ = false;
};

}  // namespace lockstep
