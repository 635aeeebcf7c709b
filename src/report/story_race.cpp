// Finds a call that read a key and then wrote it, although another had changed it in between.
#include <ranges>
#include <utility>

#include "report/story_draft.hpp"

namespace lockstep::report {
namespace {

// The field or member that a command reads, if it reads only one.
const std::string* member_read_by(const Draft& draft) {
  const bool one = contains(name_list("HGET", "HEXISTS", "ZSCORE", "SISMEMBER"), draft.title);
  return one && draft.command->words.size() > 2 ? &draft.command->words[2] : nullptr;
}

// The index of a command's own draft, or of its EXEC if it was queued.
std::size_t run_at(const Drafts& drafts, std::size_t index) {
  const Process process = drafts[index].line.process;
  for (; index < drafts.size(); ++index) {
    const Draft& draft = drafts[index];
    if (draft.line.process == process && draft.command != nullptr && draft.command->reply != "QUEUED") break;
  }
  return index;
}

class KeyTraffic {
 public:
  void read(const Draft& draft, std::size_t index) {
    reads_[draft.span] = index;
    latest_reads_ = {latest_reads_.second, index};
  }

  // The race that this change completes, if any. In a service, a command that names no order may have been
  // taken for another call's; but two reads and then two writes are a race, whoever sent them.
  std::optional<RaceDrafts> change(const Drafts& drafts, std::size_t index, bool of_service) {
    const std::size_t rival = changes_.back();
    const std::size_t before_rival = changes_[changes_.size() - 2];
    changes_.push_back(index);
    const auto own = reads_.extract(drafts[index].span);
    if (drafts[index].effect == redis::Effect::conditional) return std::nullopt;
    if (own) return race_since(drafts, own.mapped(), rival, index);
    const auto [first, second] = latest_reads_;
    const bool pairs = first > before_rival && second < rival && drafts[first].span != drafts[second].span &&
                       drafts[rival].title == drafts[index].title;
    return of_service && pairs ? std::optional(RaceDrafts{second, rival, index}) : std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<RaceDrafts> race_since(const Drafts& drafts, std::size_t read,
                                                     std::size_t rival, std::size_t write) const {
    constexpr std::size_t most_changes = 64;
    const std::string* member = member_read_by(drafts[read]);
    for (const std::size_t other :
         changes_ | std::views::drop(2) | std::views::reverse | std::views::take(most_changes)) {
      if (member == nullptr) break;
      const Draft& draft = drafts[other];
      if (draft.span == drafts[write].span || !contains(draft.command->words, *member)) continue;
      const std::size_t ran = run_at(drafts, other);
      if (ran > read && ran < run_at(drafts, write)) return RaceDrafts{read, other, write};
    }
    return rival > read ? std::optional(RaceDrafts{read, rival, write, member != nullptr}) : std::nullopt;
  }

  // All are indices of drafts.
  std::map<const CallSpan*, std::size_t> reads_;  // that no write of the same call has followed
  std::pair<std::size_t, std::size_t> latest_reads_;
  std::vector<std::size_t> changes_ = {0, 0};  // so that there are always two
};

}  // namespace

// The last race of a named call; failing that, the last of any call that matters. One that ends in a script
// comes after all others, since the script may look again; and after those, one that may be on two fields.
std::optional<RaceDrafts> weigh_race(Drafts& drafts, const Scene& scene) {
  std::map<std::string_view, KeyTraffic> keys;
  std::set<std::string_view> watched;
  std::optional<RaceDrafts> race;
  const auto merit = [&](const RaceDrafts& found) {
    const Draft& write = drafts[found.write];
    return std::tuple(!found.maybe_other_member, write.effect == redis::Effect::write, write.weight);
  };
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    const Draft& draft = drafts[index];
    if (draft.key == nullptr || draft.line.time > scene.violation.at) continue;
    // Under WATCH a transaction that raced does not run.
    if (draft.title == "WATCH") watched.insert(draft.command->words.begin(), draft.command->words.end());
    if (draft.command->reply == "QUEUED" && watched.contains(*draft.key)) continue;
    if (draft.effect == redis::Effect::read && draft.weight >= Weight::context)
      keys[*draft.key].read(draft, index);
    if (!draft.changed) continue;
    const std::optional<RaceDrafts> found = keys[*draft.key].change(drafts, index, scene.rules.of_service);
    if (found && drafts[found->rival].line.process != draft.line.process &&
        (!race || merit(*found) >= merit(*race)))
      race = found;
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

}  // namespace lockstep::report
