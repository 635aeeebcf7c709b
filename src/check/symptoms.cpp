#include "check/symptoms.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "check/words.hpp"

namespace lockstep::inline check {

bool Symptoms::Command::has_option(Names options) const {
  return std::ranges::any_of(
      words, [&](const std::string& word) { return contains(options, boost::to_upper_copy(word)); });
}

std::string Symptoms::Race::text() const {
  constexpr std::size_t longest_key = 48;
  return fmt::format("{}'s {} relied on its {} of \"{}\", which {} had changed in between",
                     clients_text({write.process}, true), write.name, read.name, shortened(key, longest_key),
                     clients_text({rival.process}));
}

bool Symptoms::under(Names names) const { return std::ranges::find_first_of(faults, names) != faults.end(); }

const Symptoms::Command* Symptoms::find(std::string_view op, Names names) const {
  const auto found = std::ranges::find_if(commands, [&](const Command& command) {
    return (op.empty() || command.op == op) && contains(names, command.name);
  });
  return found == commands.end() ? nullptr : &*found;
}

}  // namespace lockstep::inline check
