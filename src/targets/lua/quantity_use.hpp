#pragma once

#include <string_view>

#include "history/event.hpp"
#include "redis/protocol/resp.hpp"

namespace lockstep::lua {

// Tells whether a call's quantity, such as a cost, has any effect. Recipes share a list of arguments among
// several scripts, so one that counts calls may be handed a quantity, give it a name, and use neither that
// name nor some others.
class QuantityUse {
 public:
  // `script` is the text that the command runs, if any. The quantity should be a number that nothing else is.
  void note(const Call& call, const redis::Command& command, std::string_view script);
  [[nodiscard]] bool unused() const { return dropped_ && !used_; }

 private:
  bool dropped_ = false;
  bool used_ = false;
};

}  // namespace lockstep::lua
