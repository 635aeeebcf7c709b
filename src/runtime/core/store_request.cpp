#include "runtime/core/store_request.hpp"

namespace lockstep::inline runtime {
namespace {

// One request and its reply, as faults see them.
struct RoundTrip final : Connection {
  void cut() override { broken = true; }

  Gate passage;
  bool broken = false;
};

// Returns whether the request or the reply arrived.
Task<bool> travel(std::shared_ptr<Strand> strand, std::shared_ptr<RoundTrip> trip, Point point,
                  Duration delay) {
  // In real time too, a rival must be able to come between Redis and the store.
  constexpr Duration shortest = std::chrono::microseconds(50);
  TrialContext& context = strand->context;
  const auto given_up = [&] { return strand->abandoned() != Cause::none; };
  if (!strand->fault_free && !given_up()) context.reach(point);
  if (point.site == Site::request && strand->actor.running.closed()) co_await strand->until_running();
  const Time due = context.now() + (context.world.simulated() ? delay : shortest);
  Signal none;
  co_await strand->wait(&none, due);
  while (trip->passage.closed() && !given_up()) co_await strand->wait(&trip->passage.opened);
  co_return !trip->broken && !given_up();
}

}  // namespace

Task<Answer> use_store(std::shared_ptr<Strand> strand, StoreAccess access) {
  TrialContext& context = strand->context;
  access.call = strand->pending->call.id;
  access.background = strand->background;
  redis::Command command = {std::string(name_of(access.kind)), access.key};
  if (access.value) command.push_back(*access.value);
  const auto trip = std::make_shared<RoundTrip>();
  Point point{.site = Site::request,
              .label = strand->label,
              .actor = strand->actor,
              .passage = std::shared_ptr<Gate>(trip, &trip->passage),
              .call = &strand->pending->call,
              .command = &command,
              .connection = trip,
              .background = strand->background};
  strand->label.point += 2;

  const Duration delay =
      context.request_delay(point.label, strand->fault_free) + strand->paced(Duration::zero());
  bool arrived = co_await travel(strand, trip, point, delay);
  if (arrived) {
    context.store.apply(access);
    context.record(strand->actor.process, access);
    point.site = Site::reply;
    // An adapter's call may have ended meanwhile.
    point.background = strand->background;
    ++point.label.point;
    arrived = co_await travel(strand, trip, point, context.world.hop());
  }
  if (strand->abandoned() != Cause::none) co_return Failure{strand->abandoned()};
  if (!arrived) co_return Failure{Cause::connection, "the connection was lost"};
  using Type = redis::Reply::Type;
  if (access.kind == StoreAccess::Kind::set) co_return redis::Reply{.type = Type::status, .text = "OK"};
  if (!access.value) co_return redis::Reply();
  co_return redis::Reply{.type = Type::text, .text = *access.value};
}

}  // namespace lockstep::inline runtime
