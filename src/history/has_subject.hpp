#pragma once

#include "base/text.hpp"

namespace lockstep::inline history {

// "order1" is in "paid:order1", and not in "order12".
inline bool has_subject(std::string_view text, const std::string& subject) {
  for (std::size_t at = text.find(subject); at != std::string_view::npos; at = text.find(subject, at + 1)) {
    if (text.substr(at + subject.size(), 1).find_first_of(digits) == std::string_view::npos) return true;
  }
  return false;
}

}  // namespace lockstep::inline history
