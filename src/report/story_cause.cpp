// Finds the lines that hold a violation's cause, from the keys and calls that it involves.
#include <ranges>

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/story_draft.hpp"

namespace lockstep::report {
namespace {

void raise(Draft& draft, Weight weight) { draft.weight = std::max(draft.weight, weight); }

// Of a call's lines, those that were to be shown anyway.
void raise_calls(Drafts& drafts, const std::set<const CallSpan*>& calls) {
  for (Draft& draft : drafts) {
    if (draft.span != nullptr && draft.weight >= Weight::context && calls.contains(draft.span))
      raise(draft, Weight::telling);
  }
}

// The arguments and the reply's values that may name something, such as a consumer or an entry.
std::set<std::string> names_in(const Draft& draft) {
  std::set<std::string> names(draft.command->words.begin() + 1, draft.command->words.end());
  bool quoted = false;
  for (const auto part : std::views::split(draft.command->reply, '"')) {
    if (std::exchange(quoted, !quoted)) names.emplace(part.begin(), part.end());
  }
  std::erase_if(names, [&](const std::string& name) {
    const bool keyword =
        std::ranges::all_of(name, [](char letter) { return letter >= 'A' && letter <= 'Z'; });
    return keyword || parse_integer(name) || (draft.key != nullptr && name == *draft.key);
  });
  return names;
}

// Two commands of one client are alike if this is equal.
std::string shape_of(const Draft& draft) {
  if (draft.command == nullptr) return draft.line.text + draft.line.reply;
  if (draft.to_declared_server) return draft.title;
  // A poll's answer may be the time that is left.
  std::string reply = draft.command->reply;
  if (reply.size() > 2 && parse_integer(reply)) reply.clear();
  const bool by_digest = draft.title == "EVALSHA" && draft.command->words.size() > 1;
  return fmt::format("{} {} {} {} {}", draft.command->node, draft.title,
                     by_digest ? draft.command->words[1] : "", draft.key == nullptr ? "" : *draft.key, reply);
}

}  // namespace

// The last race of a named call; failing that, the last of any call that matters.
std::optional<RaceDrafts> weigh_race(Drafts& drafts, const Violation& violation) {
  struct Reading {
    std::size_t read = 0;
    std::optional<std::size_t> rival;
  };
  std::map<std::string_view, std::map<const CallSpan*, Reading>> readings;  // by key
  std::optional<RaceDrafts> race;
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    const Draft& draft = drafts[index];
    // Under WATCH a transaction that raced does not run.
    if (draft.key == nullptr || draft.command->reply == "QUEUED" || draft.line.time > violation.at) continue;
    auto& readers = readings[*draft.key];
    std::erase_if(readers, [&](const auto& reader) { return reader.first->ended < draft.line.time; });
    if (draft.effect == redis::Effect::read && draft.weight >= Weight::context) readers[draft.span] = {index};
    if (!draft.changed) continue;
    const auto own = readers.extract(draft.span);
    const bool blind = own && own.mapped().rival && draft.effect == redis::Effect::write;
    if (blind && (!race || draft.weight >= drafts[race->write].weight))
      race = {own.mapped().read, own.mapped().rival.value(), index};
    for (auto& [reader, reading] : readers) {
      if (reader->process != draft.line.process) reading.rival = index;
    }
  }
  if (!race) return std::nullopt;
  const Draft& rival = drafts[race->rival];
  for (Draft& draft : std::span(drafts).first(race->rival)) {
    if (draft.span == rival.span && draft.key != nullptr && *draft.key == *rival.key)
      raise(draft, Weight::cause);
  }
  for (const std::size_t index : {race->read, race->rival, race->write}) raise(drafts[index], Weight::cause);
  raise_calls(drafts, {drafts[race->write].span, rival.span});
  return race;
}

// Among thousands of commands on the same keys, the one that did the damage is mostly of a kind that the
// named calls do not send. Of each such kind this takes the one that has most names in common with the last
// command about the subject, and comes soonest after it.
void weigh_rare_writes(Drafts& drafts) {
  constexpr std::size_t most_kinds = 3;
  std::set<std::string_view> usual;
  std::set<std::string_view> keys;
  const Draft* last = nullptr;
  for (const Draft& draft : drafts) {
    if (draft.command == nullptr || draft.weight < Weight::named) continue;
    usual.insert(draft.title);
    if (draft.key != nullptr) keys.insert(*draft.key);
    if (last == nullptr || draft.about_subject || !last->about_subject) last = &draft;
  }
  if (last == nullptr) return;
  const std::set<std::string> names = names_in(*last);
  struct Kind {
    int count = 0;
    std::pair<std::ptrdiff_t, bool> score;
    Draft* best = nullptr;
  };
  std::map<std::string_view, Kind> kinds;
  for (Draft& draft : drafts) {
    if (!draft.changed || draft.key == nullptr || !keys.contains(*draft.key) || usual.contains(draft.title))
      continue;
    Kind& kind = kinds[draft.title];
    ++kind.count;
    const std::pair score(
        std::ranges::count_if(names_in(draft), [&](const std::string& name) { return names.contains(name); }),
        &draft > last);
    if (draft.weight == Weight::aside && score.first == 0) continue;
    if (kind.best == nullptr || score > kind.score || (score == kind.score && !score.second))
      kind = {kind.count, score, &draft};
  }
  std::vector<Kind> rarest;
  std::ranges::copy_if(std::views::values(kinds), std::back_inserter(rarest),
                       [](const Kind& kind) { return kind.best != nullptr; });
  std::ranges::stable_sort(rarest, {}, &Kind::count);
  for (const Kind& kind : rarest | std::views::take(most_kinds)) raise(*kind.best, Weight::telling);
}

// A fault is a likely cause if it hit a client during one of the lines that matter most, or right after one.
void weigh_faults(Drafts& drafts, const StoryScope& scope) {
  std::map<Process, const Draft*>
      latest;  // each client's last line of a named call, until a fault follows it
  std::map<Process, std::vector<Draft*>> lasting;  // the faults since its last such line
  std::set<const CallSpan*> hit;
  for (Draft& draft : drafts) {
    if (draft.fault == nullptr) {
      const Process process = draft.line.process;
      if (draft.weight < Weight::named) {
        if (draft.span != nullptr && latest[process] != nullptr && draft.span != latest[process]->span &&
            !scope.follows_subjects())
          latest[process] = nullptr;
        continue;
      }
      latest[process] = &draft;
      for (Draft* fault : std::exchange(lasting[process], {})) {
        const bool within =
            draft.span != nullptr && !scope.follows_subjects() && draft.span->started <= fault->line.time;
        if (within) hit.insert(draft.span);
        if (within || scope.end_of(*fault->fault) == never) raise(*fault, Weight::cause);
        if (scope.end_of(*fault->fault) >= draft.line.time) raise(*fault, Weight::named);
      }
    } else if (draft.weight >= Weight::context) {
      if (draft.line.process == Process::harness) raise(draft, Weight::telling);
      std::vector<Process> victims = draft.sharers;
      victims.push_back(draft.line.process);
      for (const Process victim : victims) {
        lasting[victim].push_back(&draft);
        const Draft* before = latest[victim];
        if (before == nullptr) continue;
        raise(draft, Weight::cause);
        if (before->span != nullptr && before->span->ended >= draft.line.time) hit.insert(before->span);
        if (scope.follows_subjects()) latest[victim] = nullptr;
      }
    }
  }
  if (!scope.follows_subjects()) raise_calls(drafts, hit);
}

// Polls, renewals and refused attempts: the first and the last of a row stay. A call that succeeded is never
// taken for a repeat of another.
void weigh_repeats(Drafts& drafts) {
  struct Row {
    Draft* last = nullptr;
    int length = 0;
  };
  std::map<Process, std::map<std::string, Row>> rows;
  for (Draft& draft : drafts) {
    if (draft.weight == Weight::aside) continue;
    if (draft.fault != nullptr) rows.erase(draft.line.process);
    if (draft.span == nullptr || (draft.to_declared_server && draft.about_subject)) continue;
    Row& row = rows[draft.line.process][shape_of(draft)];
    const bool again = row.last != nullptr &&
                       (row.last->span == draft.span || (row.last->span->refused && draft.span->refused));
    if (again && row.length > 1 && row.last->weight < Weight::cause) row.last->weight = Weight::repeated;
    row = {&draft, again ? row.length + 1 : 1};
  }
}

}  // namespace lockstep::report
