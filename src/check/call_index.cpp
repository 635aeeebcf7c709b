#include "check/call_index.hpp"

#include <unordered_map>

#include "base/hash.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "history/reported.hpp"

namespace lockstep::inline check {
namespace {

constexpr std::size_t most_indexed = 2'000'000;

std::uint64_t hash_of_name(std::string_view prefix, std::int64_t serial) {
  return mix(hash_text(prefix), static_cast<std::uint64_t>(serial));
}

bool is_alphanumeric_at(std::string_view text, std::size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

struct NameInText {
  std::string_view text;
  std::uint64_t hash = 0;
};

// Words such as "order7" and "seat-7". "resv:order12" has "order12", and neither "order1" nor "r12".
std::vector<NameInText> names_in(std::string_view text) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::vector<NameInText> names;
  for (std::size_t start = 0; start < text.size(); ++start) {
    if (!is_alphanumeric_at(text, start) || is_alphanumeric_at(text, start - 1)) continue;
    std::string_view rest = text.substr(start);
    if (take_run(rest, letters).empty()) continue;
    if (rest.find_first_of("-_:") == 0) rest.remove_prefix(1);
    const std::string_view prefix = text.substr(start, text.size() - start - rest.size());
    const std::string_view numeral = take_run(rest, digits);
    if (const auto serial = parse_integer(numeral); serial && !is_alphanumeric_at(rest, 0))
      names.push_back({text.substr(start, prefix.size() + numeral.size()), hash_of_name(prefix, *serial)});
  }
  return names;
}

// "stock:1" is not in "stock:12".
bool names_key(std::string_view text, const std::string& key) {
  for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    if (!is_alphanumeric_at(text, at - 1) && !is_alphanumeric_at(text, at + key.size())) return true;
  }
  return false;
}

}  // namespace

void CallIndex::feed(const Event& event) {
  if (const auto* done = event.as<Complete>()) {
    add_call(event, *done);
  } else if (const auto* quiet = event.as<Quiet>()) {
    quiet_[quiet->call] = event.time;
    if (quiet_.size() > most_indexed) quiet_.erase(quiet_.begin());
  } else if (const auto reported = Reported::of(event)) {
    add({hash_of_name(reported->spec->about->subject_prefix, reported->subject), reported->call,
         event.process, reported->key, event.time, event.time, true, true});
  }
}

void CallIndex::add_call(const Event& event, const Complete& done) {
  using enum OpSpec::Returns;
  const Call& call = done.call;
  const bool served = done.outcome != Outcome::fail && !call.probe && event.process != Process::harness;
  const auto add_under = [&](std::uint64_t name, bool own) {
    for (const Item& item : call.items)
      add({name, call.id, event.process, item.key, done.started, event.time, own, served});
  };
  add_under(call.subject == 0 ? 0 : hash_of_name(call.op->subject_prefix, call.subject), true);
  if (done.value && (call.op->returns == subject || call.op->returns == subject_or_nil))
    add_under(hash_of_name(call.op->subject_prefix, *done.value), true);
  for (const NameInText& name : names_in(call.arguments.text)) add_under(name.hash, true);
  for (const Field& field : call.op->fields) {
    if (field.type == Field::Type::integer)
      add_under(hash_of_name(field.name, call.values.at(field.slot)), false);
  }
}

void CallIndex::add(const Entry& entry) {
  if (entries_.size() == most_indexed) entries_.pop_front();
  entries_.push_back(entry);
}

std::deque<CallIndex::Entry>::const_iterator CallIndex::first_since(Time time) const {
  return std::ranges::lower_bound(entries_, time, {}, &Entry::ended);
}

void CallIndex::forget_before(Time time) {
  entries_.erase(entries_.cbegin(), first_since(time));
  while (!quiet_.empty() && quiet_.begin()->second < time) quiet_.erase(quiet_.begin());
}

Time CallIndex::last_effect(const Entry& entry) const {
  const auto quiet = quiet_.find(entry.call);
  return quiet == quiet_.end() ? entry.ended : std::max(entry.ended, quiet->second);
}

CallIndex::Group CallIndex::on_keys(const std::string& finding, const std::map<Key, Entries>& by_key) const {
  Group group;
  for (const auto& [key, entries] : by_key) {
    if (!names_key(finding, rules_.name(key))) continue;
    group.kind = Group::Kind::keys;
    group.names.push_back(rules_.name(key));
    group.entries.insert(group.entries.end(), entries.begin(), entries.end());
  }
  return group;
}

std::vector<CallIndex::Group> CallIndex::groups(const std::vector<std::string>& findings, Time subjects_since,
                                                Time keys_since) const {
  std::unordered_map<std::uint64_t, Entries> by_name;
  for (const std::string& finding : findings) {
    for (const NameInText& name : names_in(finding)) by_name.try_emplace(name.hash);
  }
  std::map<Key, Entries> by_key;
  for (auto entry = first_since(subjects_since); entry != entries_.end(); ++entry) {
    if (const auto named = by_name.find(entry->name); named != by_name.end())
      named->second.push_back(&*entry);
    if (entry->ended >= keys_since) by_key[entry->key].push_back(&*entry);
  }

  // "order7 of user3" is about the order, and not about all that the user has bought.
  const auto on_subjects = [&](const std::string& finding, bool own) {
    Group group{.kind = Group::Kind::subjects};
    for (const NameInText& name : names_in(finding)) {
      const Entries& entries = by_name.at(name.hash);
      if (entries.empty() || entries.front()->own != own || contains(group.names, name.text)) continue;
      group.names.emplace_back(name.text);
      group.entries.insert(group.entries.end(), entries.begin(), entries.end());
    }
    return group;
  };
  std::vector<Group> groups;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    Group group = on_subjects(findings[index], true);
    if (group.names.empty()) group = on_subjects(findings[index], false);
    if (group.names.empty()) group = on_keys(findings[index], by_key);
    auto same = std::ranges::find(groups, group.names, &Group::names);
    if (same == groups.end()) same = groups.insert(same, std::move(group));
    same->findings.push_back(index);
  }
  std::ranges::stable_sort(groups, {}, &Group::kind);
  return groups;
}

}  // namespace lockstep::inline check
