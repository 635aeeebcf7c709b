#include <cctype>
#include <sstream>

#include "base/names.hpp"
#include "base/text.hpp"
#include "check/jepsen/models.hpp"
#include "cli/subcommands.hpp"
#include "faults/table.hpp"
#include "scenario/library.hpp"
#include "workloads/table.hpp"

namespace lockstep::cli {
namespace {

struct Offer {
  std::string_view from_shell = "nothing";
  std::string kept;
  std::vector<std::string> candidates;

  void add_names(const auto& table) {
    for (const auto& entry : table) candidates.emplace_back(entry.name);
  }
  void add(std::string_view name, std::string_view description) {
    candidates.push_back(std::string(name).append("\t").append(description));
  }
};

// One alternative of a value, as the help writes it: a word in capitals stands for a kind of thing.
void add_alternative(Offer& offer, const std::string& word) {
  if (contains(name_list("SCENARIO", "RECIPE", "FILE", "HISTORY", "REPORT"), word))
    offer.from_shell = "files";
  if (word == "DIR") offer.from_shell = "folders";
  if (word == "PROGRAM" || word == "COMMAND") offer.from_shell = "commands";
  if (word == "SCENARIO") offer.add_names(scenario::built_in_scenarios());
  if (word == "RECIPE") offer.add_names(scenario::built_in_recipes());
  if (word == "MODEL") offer.candidates = all_names<jepsen::ModelName>();
  if (word == "CHECK") {
    for (const auto* check : all_checks()) offer.add(check->name, check->summary);
  }
  if (word == "FAULT") {
    for (const auto& fault : all_faults()) offer.add(fault.name, fault.summary);
    offer.add_names(scenario::built_in_profiles());
  }
  if (word == "SUBCOMMAND") {
    for (const Subcommand& subcommand : all_subcommands()) offer.add(subcommand.name, subcommand.summary);
  }
  if (std::islower(static_cast<unsigned char>(word[0])) != 0) offer.candidates.push_back(word);
}

// `form` is such as "[SUBCOMMAND]", "sim|live" or "FAULT,...|none". The value begins at `start` in what was
// typed.
Offer values(std::string form, const std::string& typed, std::size_t start = 0) {
  const std::size_t comma = typed.rfind(',');
  if (contains_text(form, ",...") && comma != std::string::npos) {
    start = comma + 1;
    form.erase(form.find(','));
  }
  Offer offer{.kept = typed.substr(0, start)};
  std::erase_if(form, [](char letter) { return contains(std::string_view("[],."), letter); });
  std::istringstream alternatives(form);
  for (std::string word; std::getline(alternatives, word, '|');) add_alternative(offer, word);
  return offer;
}

// Empty unless the word is a flag that takes a value.
std::string value_of(const Subcommand& subcommand, const std::string& word) {
  for (const Flag& flag : subcommand.flags) {
    if (word == "--" + flag.name) return flag.value;
  }
  return "";
}

Offer offer_after(const Subcommand& subcommand, const Arguments& before, const std::string& typed) {
  if (const std::string form = value_of(subcommand, before.back()); !form.empty()) return values(form, typed);
  if (!typed.starts_with('-')) return values(subcommand.operands, typed);
  if (const std::size_t equals = typed.find('='); equals != std::string::npos)
    return values(value_of(subcommand, typed.substr(0, equals)), typed, equals + 1);
  Offer offer;
  for (const Flag& flag : subcommand.flags) {
    if (flag.repeats || !contains(before, "--" + flag.name)) offer.add("--" + flag.name, flag.help);
  }
  offer.add("--help", "show the flags and examples");
  return offer;
}

Offer offer_for(const Arguments& words) {
  if (words.size() < 2) {
    if (words.empty() || !words.front().starts_with('-')) return values("SUBCOMMAND", "");
    return {.candidates = {"--help", "--version"}};
  }
  for (const Subcommand& subcommand : all_subcommands()) {
    if (subcommand.name == words.front())
      return offer_after(subcommand, {words.begin(), words.end() - 1}, words.back());
  }
  return {};
}

}  // namespace

std::string completions(const Arguments& words) {
  const Offer offer = offer_for(words);
  std::string lines = std::string(offer.from_shell) + "\n" + printable(offer.kept) + "\n";
  for (const std::string& candidate : offer.candidates) lines += candidate + "\n";
  return lines;
}

}  // namespace lockstep::cli
