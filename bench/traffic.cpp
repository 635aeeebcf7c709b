#include "traffic.hpp"

#include <fmt/format.h>

#include "base/hash.hpp"

namespace lockstep::bench {

std::string title_of(const Shape& shape) {
  const bool limiter = shape.workload == &limiter::schema;
  return fmt::format("{}{}{} clients={} keys={} {}{}{}", shape.workload->name, limiter ? "/" : "",
                     limiter ? name_of(shape.contract) : "", shape.clients, shape.keys,
                     shape.scarce ? "scarce" : "ample", shape.never_quiet ? " never-quiet" : "",
                     shape.endless ? " endless" : "");
}

std::vector<Shape> named_by(const std::vector<std::string>& words, std::vector<Shape> shapes) {
  const std::string example = title_of(shapes.front());
  std::erase_if(shapes, [&](const Shape& shape) {
    const std::string title = title_of(shape);
    return std::ranges::any_of(
        words, [&](const std::string& word) { return title.find(word) == std::string::npos; });
  });
  if (shapes.empty())
    fmt::print(stderr, "error: no history's title, such as \"{}\", has those words\n", example);
  return shapes;
}

std::int64_t Dice::below(std::int64_t bound) {
  return static_cast<std::int64_t>(mix(1, ++throws_) % static_cast<std::uint64_t>(bound));
}

Traffic::Traffic(const Shape& shape, std::int64_t calls)
    : header{.rules = rules_of(shape)},
      shape_(shape),
      service_(service_of(shape_, header.rules)),
      counters_(header.rules.keys.size()),
      calls_left_(calls) {
  for (int index = 0; index < shape.clients; ++index) clients_.push_back({{index}, Process{++last_process_}});
}

bool Traffic::next(std::vector<Event>& events) {
  constexpr std::size_t batch = 2048;
  events.clear();
  events_ = &events;
  while (calls_left_ > 0 && events.size() < batch) {
    if (left_in_round_ == 0) open_round();
    // A call takes two steps.
    now_ += Duration(std::chrono::seconds(1)) / (2 * calls_per_second);
    end_faults(now_);
    step(clients_[static_cast<std::size_t>(dice_.below(shape_.clients))]);
    if (left_in_round_ == 0) close_round();
  }
  return !events.empty();
}

void Traffic::step(Client& client) {
  if (now_ < client.paused_until) return;
  if (client.state == Client::State::sent) {
    service_->run(client.slot.last, now_);
    client.state = Client::State::answered;
    return;
  }
  if (client.state == Client::State::answered) complete(client);
  invoke(client, service_->next_call(client.slot));
  if (dice_.one_in(shape_.calls_per_fault)) inject(client);
  --calls_left_;
  --left_in_round_;
}

void Traffic::invoke(Client& client, Call call) {
  call.id = CallId{++last_call_};
  client.slot.last = {.call = call, .started = now_};
  client.state = Client::State::sent;
  record(client.process, Invoke{std::move(call)});
}

void Traffic::inject(Client& client) {
  const Duration length = std::min<Duration>(header.rules.time_scale() / 4, std::chrono::milliseconds(250));
  Aftermath& aftermath = aftermaths_.emplace_back(now_ + length, FaultId{++last_fault_});
  if (dice_.one_in(10)) record(Process::harness, Stall{now_ - std::chrono::microseconds(1)});
  if (dice_.one_in(8)) {
    record(client.process, FaultStart{aftermath.fault, "gc-pause"});
    client.paused_until = aftermath.due;
    return;
  }
  const bool crash = dice_.one_in(8);
  record(client.process, FaultStart{aftermath.fault, crash ? "client-crash" : "delay"});
  Complete& last = client.slot.last;
  // The queue here has no way to get a task back from a worker.
  if (last.call.op != queue::ops::claim && dice_.one_in(2)) service_->run(last, now_);
  last = {.call = last.call,
          .started = last.started,
          .outcome = Outcome::info,
          .cause = crash ? Cause::crash : Cause::timeout,
          .lingers = true};
  if (!shape_.never_quiet) aftermath.quiet = last.call.id;
  if (crash) record(client.process, Crashed{});
  complete(client);
  if (crash) client.process = Process{++last_process_};
}

void Traffic::complete(Client& client) {
  const Complete& done = client.slot.last;
  record(client.process, done);
  client.state = Client::State::idle;
  if (done.call.op != lock::ops::acquire || done.outcome != Outcome::ok) return;
  const Key key = done.call.items.front().key;
  std::int64_t& counter = counters_[static_cast<std::size_t>(key)];
  record(client.process, lock::CounterAccess{done.call.subject, key, false, true, counter}.note());
  record(client.process, lock::CounterAccess{done.call.subject, key, true, true, ++counter}.note());
}

void Traffic::perform(Client& client, Call call) {
  invoke(client, std::move(call));
  service_->run(client.slot.last, now_);
  complete(client);
}

void Traffic::end_faults(Time until) {
  for (; !aftermaths_.empty() && aftermaths_.front().due <= until; aftermaths_.pop_front()) {
    const Aftermath& aftermath = aftermaths_.front();
    record(Process::harness, FaultEnd{aftermath.fault});
    if (aftermath.quiet) record(Process::harness, Quiet{*aftermath.quiet});
  }
}

void Traffic::open_round() {
  constexpr std::int64_t calls_per_round = 100'000;  // as in a live sale
  const bool in_rounds = shape_.workload == &stock::schema && !shape_.endless;
  left_in_round_ = in_rounds ? std::min(calls_left_, calls_per_round) : calls_left_;
  while (const std::optional<Call> call = service_->next_opening()) perform(clients_.front(), *call);
}

void Traffic::close_round() {
  end_faults(never);
  for (Client& client : clients_) {
    if (client.state == Client::State::sent) service_->run(client.slot.last, now_);
    if (client.state != Client::State::idle) complete(client);
    if (const std::optional<Call> call = service_->owed_by(client.slot)) perform(client, *call);
    client.slot = {client.slot.index};
    client.paused_until = {};
  }
  Client& prober = clients_.front();
  while (const std::optional<Call> call = service_->next_closing(prober.slot)) perform(prober, *call);
  record(prober.process, Probed{{Key{}}, now_, true});
  record(Process::harness, PhaseChange{Phase::settled});
  perform(prober, {.op = Op::verify});
}

}  // namespace lockstep::bench
