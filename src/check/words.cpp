#include "check/words.hpp"

#include "base/text.hpp"
#include "check/containers.hpp"

namespace lockstep::inline check {
namespace {

std::string short_list(std::vector<std::string> names) {
  constexpr std::size_t most = 6;
  if (names.size() > most) {
    const std::size_t others = names.size() - (most - 1);
    names.resize(most - 1);
    names.push_back(std::to_string(others) + " others");
  }
  return listed(names);
}

}  // namespace

std::string clients_text(std::vector<Process> processes, bool capital) {
  sort_distinct(processes);
  if (processes == std::vector{Process::harness}) return capital ? "The harness" : "the harness";
  const auto numbers = texts_of(processes, [](Process each) { return std::to_string(number(each)); });
  return std::string(capital ? "Client" : "client") + (numbers.size() == 1 ? " " : "s ") +
         short_list(numbers);
}

std::string keys_text(const Rules& rules, const std::vector<Key>& keys) {
  return short_list(texts_of(keys, [&](Key key) { return '"' + rules.name(key) + '"'; }));
}

}  // namespace lockstep::inline check
