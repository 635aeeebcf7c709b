#include "scenario/selector.hpp"

#include <cctype>
#include <cmath>

#include "base/text.hpp"
#include "scenario/layout.hpp"
#include "scenario/library.hpp"

namespace lockstep::scenario {
namespace {

using namespace std::chrono_literals;

constexpr int largest_nth = 1'000'000'000;
constexpr std::size_t longest_pattern = 500;

Site read_site(const Value& value, const FaultKind& kind) {
  const auto site = value.choice<Site>("site");
  if (contains(kind.sites, site)) return site;
  std::vector<std::string> sites;
  for (const Site possible : kind.sites) sites.emplace_back(name_of(possible));
  value.refuse("{} cannot be injected at \"{}\", only at {}", kind.name, value.text(), listed(sites));
}

void need_a_command(const Value& value, const FaultSpec& spec) {
  const auto sees_commands = [](Site site) { return site == Site::request || site == Site::reply; };
  if (std::ranges::none_of(spec.kind->sites, sees_commands)) {
    value.refuse("{} is never injected at a command, so it takes no {}", spec.kind->name, value.key);
  }
  if (spec.at && !sees_commands(*spec.at)) {
    value.refuse("there is no command at \"{}\" for {} to match; only \"request\" and \"reply\" have one",
                 name_of(*spec.at), value.key);
  }
}

std::string read_pattern(const Value& value) {
  if (value.text().empty() || value.text().size() > longest_pattern) {
    value.refuse("{} must be from 1 to {} bytes long", value.path, longest_pattern);
  }
  return value.text();
}

std::string read_command(const Value& value) {
  std::string command(trimmed(read_pattern(value)));
  if (command.empty() || command.find_first_of(" \t,*") != std::string::npos) {
    value.refuse("command must be one command's name, such as \"SET\", not \"{}\"", command);
  }
  for (char& letter : command) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return command;
}

double read_chance(const Value& value) {
  const double chance = value.real();
  if (std::isnan(chance) || chance <= 0 || chance > 1) {
    value.refuse("chance must be above 0 and at most 1, not {}", chance);
  }
  return chance;
}

Duration read_length(const Value& value, const FaultKind& kind) {
  if (!kind.takes_duration) value.refuse("{} takes no duration", kind.name);
  const bool is_offset = kind.effects.skews_clock;
  const Duration length = value.duration(is_offset ? -longest_time : Duration(1us), longest_time);
  if (length == 0s) value.refuse("an offset of zero is no fault");
  return length;
}

}  // namespace

FaultSpec read_selector(const Value& table, int clients) {
  table.allow_only(selector_keys());
  const Value& name = table.needed("name");
  FaultSpec spec{.kind = find_fault(plain_name(name.text()))};
  if (spec.kind == nullptr && contains(each_name(built_in_profiles()), plain_name(name.text()))) {
    name.refuse("\"{}\" is a profile, and only a single fault takes a selector", name.text());
  }
  if (spec.kind == nullptr) name.refuse_unknown("fault", name.text(), each_name(all_faults()));

  if (const Value* at = table.find("at")) spec.at = read_site(*at, *spec.kind);
  if (const Value* command = table.find("command")) {
    need_a_command(*command, spec);
    spec.command = read_command(*command);
  }
  if (const Value* key = table.find("key")) {
    if (!spec.kind->picks_key) need_a_command(*key, spec);
    spec.key = read_pattern(*key);
  }
  if (const Value* client = table.find("client")) spec.client = static_cast<int>(client->integer(1, clients));
  if (const Value* nth = table.find("nth")) spec.nth = static_cast<int>(nth->integer(1, largest_nth));
  if (const Value* chance = table.find("chance")) {
    if (spec.nth) chance->refuse("give nth or chance, not both: the nth match always gets the fault");
    spec.chance = read_chance(*chance);
  }
  if (const Value* duration = table.find("duration")) spec.duration = read_length(*duration, *spec.kind);
  if (const Value* longest = table.find("max_ttl")) {
    if (!spec.kind->picks_key) longest->refuse("{} expires nothing, so it takes no max_ttl", spec.kind->name);
    spec.max_ttl = longest->duration(1ms, 10 * longest_time);
  }
  read_server_selector(table, spec);
  return spec;
}

std::vector<std::string> selector_keys() {
  return {"name", "at", "command", "key", "client", "nth", "chance", "duration", "max_ttl", "how", "nodes"};
}

}  // namespace lockstep::scenario
