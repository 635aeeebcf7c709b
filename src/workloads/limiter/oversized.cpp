// Calls that cost more than the contract could ever admit. They must be refused, by an answer or an error.
#include "check/error_origin.hpp"
#include "check/words.hpp"
#include "workloads/limiter/contract.hpp"

namespace lockstep::inline workloads::limiter {
namespace {

// Shows another check an oversized call's error as a refusal, unless a script failed on a Lua mistake.
class ErrorsAsRefusals final : public CheckBase {
 public:
  ErrorsAsRefusals(CheckContext context, std::unique_ptr<Check> inner)
      : CheckBase(context), inner_(std::move(inner)) {}

  void feed(const Event& event) override {
    if (const auto* command = event.as<Exchange>(); command != nullptr && is_lua_mistake(command->reply))
      mistaken_ = command->call;
    const auto* done = event.as<Complete>();
    if (done == nullptr || !refuses_by_error(*done)) {
      inner_->feed(event);
      return;
    }
    inner_->feed({event.time, event.process,
                  Complete{.call = done->call, .started = done->started, .outcome = Outcome::fail}});
  }

  Conclusion finish() override { return inner_->finish(); }

 private:
  [[nodiscard]] bool refuses_by_error(const Complete& done) const {
    return done.outcome == Outcome::info && (done.cause == Cause::server || done.cause == Cause::raised) &&
           is_oversized(rules_, done.call) && mistaken_ != done.call.id;
  }

  std::unique_ptr<Check> inner_;
  std::optional<CallId> mistaken_;
};

}  // namespace

Violation oversized_admission(const Rules& rules, const Event& event, const Complete& done) {
  const Item item = done.call.items.front();
  return {.summary = fmt::format("{} admitted a cost of {} in one call of {}, but {} allows at most {}.",
                                 keys_text(rules, {item.key}), item.quantity, clients_text({event.process}),
                                 contract_text(rules), limiter_capacity(rules)),
          .since = done.started,
          .at = event.time,
          .processes = {event.process},
          .keys = {item.key},
          .calls = {done.call.id},
          .excess = item.quantity - limiter_capacity(rules)};
}

CheckKind no_unexplained_limiter_error() {
  CheckKind kind = no_unexplained_error();
  kind.make = [make = kind.make](CheckContext context) -> std::unique_ptr<Check> {
    return std::make_unique<ErrorsAsRefusals>(context, make(context));
  };
  return kind;
}

}  // namespace lockstep::inline workloads::limiter
