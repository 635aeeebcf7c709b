#pragma once

#include <string_view>

// Each removes from the front of `text` what it finds there.
namespace lockstep::inline base {

inline constexpr std::string_view digits = "0123456789";

inline std::string_view take_run(std::string_view& text, std::string_view letters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(run.size());
  return run;
}

inline bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace lockstep::inline base
