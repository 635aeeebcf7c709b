// Finds the lines that hold a violation's cause, from the keys and calls that it involves.
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/story_draft.hpp"

namespace lockstep::report {
namespace {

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

void raise_calls(Drafts& drafts, const std::set<const CallSpan*>& calls) {
  for (Draft& draft : drafts) {
    if (draft.span != nullptr && draft.weight >= Weight::context && calls.contains(draft.span))
      raise(draft, Weight::telling);
  }
}

// Where the harness fills a key and counts it, the last changes of that key and the reads before them say
// more than all that the calls do to other keys.
void weigh_counted_keys(Drafts& drafts, const Violation& violation) {
  constexpr int most_commands = 8;
  std::set<std::string_view> keys;
  for (const Draft& draft : drafts) {
    if (draft.key != nullptr && draft.line.process == Process::harness && draft.weight >= Weight::named)
      keys.insert(*draft.key);
  }
  int taken = 0;
  for (Draft& draft : drafts | std::views::reverse) {
    if (draft.key == nullptr || !keys.contains(*draft.key) || draft.line.time > violation.at) continue;
    if (draft.line.process == Process::harness || (taken == 0 && !draft.changed)) continue;
    if (taken++ == most_commands) break;
    raise(draft, Weight::telling);
  }
}

// A check that cannot see commands suspects every call of unknown outcome. If the last command about the
// subject is of one such call, that clears the others.
void clear_suspects(Drafts& drafts) {
  const auto newest = std::ranges::find_if(drafts.rbegin(), drafts.rend(), &Draft::about_subject);
  if (newest == drafts.rend() || !newest->span->unknown) return;
  std::set<const CallSpan*> on_subject;
  for (const Draft& draft : drafts) {
    if (draft.about_subject) on_subject.insert(draft.span);
  }
  for (Draft& draft : drafts) {
    if (draft.weight == Weight::named && draft.span != nullptr && draft.span->unknown &&
        !on_subject.contains(draft.span))
      draft.weight = Weight::aside;
  }
}

// Among thousands of commands on the same keys, the one that did the damage is mostly of a kind that never
// names the subject. Of each such kind this takes the one that has most names in common with the last command
// about the subject, and comes soonest after it.
void weigh_rare_writes(Drafts& drafts, const StoryScope& scope) {
  constexpr std::size_t most_kinds = 3;
  std::set<std::string_view> usual;
  std::set<std::string_view> keys;
  const Draft* last = nullptr;
  for (const Draft& draft : drafts) {
    if (draft.command == nullptr || draft.weight < Weight::named) continue;
    if (draft.about_subject || scope.subjects().empty()) usual.insert(draft.title);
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
    if (score.first == 0 && (draft.weight == Weight::aside || draft.effect == redis::Effect::script))
      continue;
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
  const Draft* last_named = drafts.data();
  for (const Draft& draft : drafts) last_named = draft.weight >= Weight::named ? &draft : last_named;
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
      // An empty script cache harms only those who come later.
      const bool too_late = draft.fault->effects.only_flushes_scripts && &draft > last_named;
      if (draft.line.process == Process::harness && !too_late) raise(draft, Weight::telling);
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

// A workload that is written in Lua may be about anything, such as the harness's database. So a call of it
// goes only if it did nothing but work on keys or fields that the lines that matter never mention.
void clear_other_keys(Drafts& drafts) {
  std::set<std::string_view> keys;
  std::set<std::string_view> words;
  const std::set<std::string_view> members = members_read_by_named(drafts);
  const auto on_members = [](const Draft& draft) {
    return member_read_by(draft) != nullptr || changes_only_what_it_names(draft);
  };
  bool only_members = true;
  for (const Draft& draft : drafts) {
    if (draft.weight < Weight::named || draft.key == nullptr) continue;
    keys.insert(*draft.key);
    only_members = only_members && on_members(draft);
    words.insert(draft.command->words.begin(), draft.command->words.end());
  }
  if (keys.empty()) return;
  const auto bears_on_them = [&](const Draft& draft) {
    if (draft.command == nullptr) return draft.line.kind == StoryLine::Kind::command;
    if (draft.key == nullptr) return draft.changed || draft.title.starts_with("FLUSH");
    const auto mentions = [&](const std::set<std::string_view>& names) {
      return std::ranges::any_of(draft.command->words,
                                 [&](const std::string& word) { return names.contains(word); });
    };
    if (only_members && !members.empty() && on_members(draft) && !mentions(members)) return false;
    return words.contains(*draft.key) || mentions(keys);
  };
  std::set<const CallSpan*> related;
  for (const Draft& draft : drafts) {
    if (draft.weight >= Weight::named || bears_on_them(draft)) related.insert(draft.span);
  }
  for (Draft& draft : drafts) {
    if (draft.span != nullptr && draft.span->call->op->declared_in_lua && !related.contains(draft.span))
      draft.weight = Weight::aside;
  }
}

// Of a trial that is not shrunk, others' commands stay only if they changed a key of the lines that matter,
// and did so before the last of those. Faults stay only if they hit a client of those lines.
void weigh_context(Drafts& drafts, const StoryScope& scope) {
  std::set<std::string_view> keys;
  std::set<Process> clients;
  const Draft* last = nullptr;
  for (const Draft& draft : drafts) {
    if (draft.weight < Weight::named) continue;
    clients.insert(draft.line.process);
    if (draft.key != nullptr) keys.insert(*draft.key);
    last = &draft;
  }
  for (Draft& draft : drafts) {
    if (last == nullptr || draft.weight != Weight::context) continue;
    if (draft.fault != nullptr && (!clients.contains(draft.line.process) || &draft > last))
      draft.weight = Weight::aside;
    if (draft.span == nullptr) continue;
    const Call& call = *draft.span->call;
    const bool changed_key = draft.changed && draft.key != nullptr && keys.contains(*draft.key);
    if (!scope.named(call.id) && !call.op->declared_in_lua &&
        (!changed_key || &draft > last || scope.names_many()))
      draft.weight = Weight::aside;
  }
}

// Whether a transaction ran is told by its end.
void weigh_transactions(Drafts& drafts) {
  std::map<Process, Weight> queued;
  for (Draft& draft : drafts) {
    if (draft.command == nullptr) continue;
    Weight& weight = queued[draft.line.process];
    if (draft.command->reply == "QUEUED") weight = std::max(weight, draft.weight);
    if (draft.title == "EXEC" || draft.title == "DISCARD") raise(draft, std::exchange(weight, Weight::aside));
  }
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
