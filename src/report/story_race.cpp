// Finds a call that read a key and then wrote it, although another had changed it in between.
#include <utility>

#include "report/story_draft.hpp"

namespace lockstep::report {
namespace {

class KeyTraffic {
 public:
  void read(const Draft& draft, std::size_t index) {
    reads_[draft.span] = index;
    latest_reads_ = {latest_reads_.second, index};
  }

  // The race that this change completes, if any. In a service, a command that names no order may have been
  // taken for another call's; but two reads and then two writes are a race, whoever sent them.
  std::optional<RaceDrafts> change(const Drafts& drafts, std::size_t index, bool of_service) {
    const std::size_t rival = std::exchange(last_change_, index);
    const std::size_t before_rival = std::exchange(change_before_, rival);
    const auto own = reads_.extract(drafts[index].span);
    if (drafts[index].effect == redis::Effect::conditional) return std::nullopt;
    if (own)
      return rival > own.mapped() ? std::optional(RaceDrafts{own.mapped(), rival, index}) : std::nullopt;
    const auto [first, second] = latest_reads_;
    const bool pairs = first > before_rival && second < rival && drafts[first].span != drafts[second].span &&
                       drafts[rival].title == drafts[index].title;
    return of_service && pairs ? std::optional(RaceDrafts{second, rival, index}) : std::nullopt;
  }

 private:
  // All are indices of drafts.
  std::map<const CallSpan*, std::size_t> reads_;  // that no write of the same call has followed
  std::pair<std::size_t, std::size_t> latest_reads_;
  std::size_t last_change_ = 0;
  std::size_t change_before_ = 0;
};

}  // namespace

// The last race of a named call; failing that, the last of any call that matters. One that ends in a script
// comes after all others, since the script may look again.
std::optional<RaceDrafts> weigh_race(Drafts& drafts, const Scene& scene) {
  std::map<std::string_view, KeyTraffic> keys;
  std::set<std::string_view> watched;
  std::optional<RaceDrafts> race;
  const auto merit = [](const Draft& write) {
    return std::pair(write.effect == redis::Effect::write, write.weight);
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
        (!race || merit(draft) >= merit(drafts[race->write])))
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
