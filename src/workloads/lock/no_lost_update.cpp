#include <fmt/format.h>

#include "check/check.hpp"
#include "check/lease/holds.hpp"
#include "check/picture.hpp"
#include "check/words.hpp"
#include "workloads/lock/lock.hpp"

namespace lockstep::inline workloads::lock {
namespace {

// A holder writes what it read plus one, so any other step of a counter overwrites a write that it never saw.
class NoLostUpdate final : public CheckBase, public Tracking<Holds>, private Holds::Listener {
 public:
  explicit NoLostUpdate(CheckContext context)
      : CheckBase(context), holds_(rules_, *this), counters_(rules_) {}

  Holds& tracker() override { return holds_; }

  void feed(const Event& event) override {
    if (!applies()) return;
    holds_.feed(event);
    const auto access = CounterAccess::of(event);
    if (!access || !access->write || !access->accepted) return;

    const Hold* hold = holds_.find(access->token);
    const Write write{
        .by = hold != nullptr ? hold->party() : Party{.process = event.process, .started = event.time},
        .value = access->value,
        .at = event.time,
        .past_lease = hold != nullptr ? event.time - hold->lease_end() : Duration()};
    std::optional<Write>& last = counters_[access->key];
    if (last) {
      compared_ = true;
      if (write.value - 1 != last->value) report(access->key, *last, write);
    }
    last = write;
  }

  Conclusion finish() override {
    if (!applies()) return Conclusion::skipped("a semaphore admits several holders, so it guards no counter");
    return compared_ ? Conclusion::held() : Conclusion::no_evidence("no counter was written twice");
  }

 private:
  struct Write {
    Party by;
    std::int64_t value = 0;
    Time at{};
    Duration past_lease{};
  };

  [[nodiscard]] bool applies() const { return rules_[permits] == 1; }

  // The lost write fell between the other's read and write, so these two holds overlapped. Either may be the
  // culprit: a paused client's stale write is itself overwritten by the rightful holder.
  void report(Key key, const Write& lost, const Write& over) const {
    Violation violation{
        .summary = fmt::format("An update under {} was lost. {} read {} from its counter and wrote {} at {}, "
                               "over the {} that {} had written in between, at {}.",
                               keys_text(rules_, {key}), clients_text({over.by.process}, true),
                               over.value - 1, over.value, show_time(over.at), lost.value,
                               clients_text({lost.by.process}), show_time(lost.at)),
        .since = never,
        .at = over.at,
        .keys = {key}};
    lost.by.join(violation);
    over.by.join(violation);
    for (const Write* write : {&lost, &over}) note_overrun(violation, write->by.process, write->past_lease);
    context_.report(without_repeats(std::move(violation)));
  }

  Holds holds_;
  PerKey<std::optional<Write>> counters_;
  bool compared_ = false;
};

// A write that sets the counter back undoes every step since; one that jumps ahead undoes a stale write.
void draw_counter(const Scene& scene, Picture& picture) {
  std::optional<std::int64_t> last;
  std::int64_t lost = 0;
  for (const Event& event : scene.events) {
    const auto access = CounterAccess::of(event);
    if (!access || event.time > scene.violation.at || !scene.concerns(access->key)) continue;
    const bool culprit = picture.culprit_tokens.contains(access->token);
    if (culprit || event.time >= scene.earliest()) {
      const std::string label = access->accepted
                                    ? fmt::format("{} {}", access->write ? "writes" : "reads", access->value)
                                    : "fenced off";
      picture.spans.push_back({Span::Kind::mark, event.process, event.time, event.time, label, {}, culprit});
    }
    if (!access->write || !access->accepted || !contains(scene.violation.keys, access->key)) continue;
    if (last && access->value != *last + 1) lost = std::max<std::int64_t>(1, *last + 1 - access->value);
    last = access->value;
  }
  picture.add_damage(lost, "update", "lost");
  draw_overlaps(scene, Span::Kind::hold, picture);
}

}  // namespace

CheckKind no_lost_update() {
  return {.name = "no-lost-update",
          .summary = "No holder's write to the counter that a lock guards is overwritten unseen",
          .timing = Timing::timely_holds,
          .make = make_check<NoLostUpdate>,
          .draw = draw_counter};
}

}  // namespace lockstep::inline workloads::lock
