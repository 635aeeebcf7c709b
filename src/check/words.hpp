#pragma once

#include "history/event.hpp"

namespace lockstep::inline check {

// The text that `show` makes of each value.
std::vector<std::string> texts_of(const auto& values, const auto& show) {
  std::vector<std::string> texts;
  for (const auto& value : values) texts.push_back(show(value));
  return texts;
}

// "client 2", "clients 2 and 3"; with a capital to open a sentence. Repeats are dropped, and long lists cut.
std::string clients_text(std::vector<Process> processes, bool capital = false);
// "\"lock:0\"", "\"lock:0\" and \"lock:1\"".
std::string keys_text(const Rules& rules, const std::vector<Key>& keys);

}  // namespace lockstep::inline check
