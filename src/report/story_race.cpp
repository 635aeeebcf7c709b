// Finds a call that read a key and then wrote it, although another had changed it in between.
#include <ranges>
#include <utility>

#include "report/story_draft.hpp"

namespace lockstep::report {
namespace {

// The indices of the commands that ran before the violation, in that order: a queued one runs at its EXEC.
// A service's EXEC may have been taken for another client's, so there it counts as run at once.
std::vector<std::size_t> in_order_of_running(const Drafts& drafts, const Scene& scene) {
  std::vector<std::size_t> order;
  std::map<std::pair<Process, bool>, std::vector<std::size_t>> queues;
  for (std::size_t index = 0; index < drafts.size(); ++index) {
    const Draft& draft = drafts[index];
    if (draft.command == nullptr || draft.line.time > scene.violation.at) continue;
    std::vector<std::size_t>& queue = queues[{draft.line.process, draft.command->background}];
    if (draft.command->reply == "QUEUED" && !scene.rules.of_service) {
      queue.push_back(index);
      continue;
    }
    if (draft.title == "EXEC" && draft.command->reply.starts_with('['))
      order.insert(order.end(), queue.begin(), queue.end());
    queue.clear();
    order.push_back(index);
  }
  return order;
}

class KeyTraffic {
 public:
  void read(const Draft& draft, std::size_t index) {
    reads_[draft.span] = {index, changes_.size()};
    latest_reads_ = {latest_reads_.second, index};
  }

  // The race that this change completes, if any.
  std::optional<RaceDrafts> change(const Drafts& drafts, std::size_t index, bool of_service) {
    const auto own = reads_.extract(drafts[index].span);
    std::optional<RaceDrafts> race;
    if (drafts[index].effect != redis::Effect::conditional) {
      if (own) race = race_since(drafts, own.mapped(), index);
      if (!own && of_service) race = race_of_any_calls(drafts, index);
    }
    changes_.push_back(index);
    return race;
  }

 private:
  struct Read {
    std::size_t index = 0;
    std::size_t changes_before = 0;
  };

  [[nodiscard]] std::optional<RaceDrafts> race_since(const Drafts& drafts, Read read,
                                                     std::size_t write) const {
    constexpr std::size_t most_changes = 64;
    const std::string* member = member_read_by(drafts[read.index]);
    std::optional<RaceDrafts> possible;
    for (const std::size_t rival : std::span(changes_).subspan(read.changes_before) | std::views::reverse |
                                       std::views::take(most_changes)) {
      const Draft& draft = drafts[rival];
      if (member == nullptr || contains(draft.command->words, *member) ||
          (draft.effect != redis::Effect::script && !changes_only_what_it_names(draft)))
        return RaceDrafts{read.index, rival, write};
      if (!possible && draft.effect == redis::Effect::script) possible = {read.index, rival, write, true};
    }
    return possible;
  }

  // In a service, a command that names no order may have been taken for another call's; but two reads and
  // then two writes are a race, whoever sent them.
  [[nodiscard]] std::optional<RaceDrafts> race_of_any_calls(const Drafts& drafts, std::size_t write) const {
    if (changes_.empty()) return std::nullopt;
    const std::size_t rival = changes_.back();
    const std::size_t before_rival = changes_.size() > 1 ? changes_[changes_.size() - 2] : 0;
    const auto [first, second] = latest_reads_;
    const bool pairs = first > before_rival && second < rival && drafts[first].span != drafts[second].span &&
                       drafts[rival].title == drafts[write].title;
    return pairs ? std::optional(RaceDrafts{second, rival, write}) : std::nullopt;
  }

  // All are indices of drafts.
  std::map<const CallSpan*, Read> reads_;  // that no write of the same call has followed
  std::pair<std::size_t, std::size_t> latest_reads_;
  std::vector<std::size_t> changes_;
};

}  // namespace

// The last race of a named call; failing that, the last on a field that a named call reads, and then of any
// call that matters. One that ends in a script comes after those, since the script may look again. Last comes
// one whose rival is a script that may have left the field alone.
std::optional<RaceDrafts> weigh_race(Drafts& drafts, const Scene& scene) {
  std::map<std::string_view, KeyTraffic> keys;
  std::set<std::string_view> watched;
  const std::set<std::string_view> members = members_read_by_named(drafts);
  std::optional<RaceDrafts> race;
  const auto merit = [&](const RaceDrafts& found) {
    const Draft& write = drafts[found.write];
    const std::string* member = member_read_by(drafts[found.read]);
    return std::tuple(!found.maybe_other_member, write.effect == redis::Effect::write, write.weight,
                      member != nullptr && members.contains(*member));
  };
  for (const std::size_t index : in_order_of_running(drafts, scene)) {
    const Draft& draft = drafts[index];
    if (draft.key == nullptr) continue;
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
