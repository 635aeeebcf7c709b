#include "verdict/load.hpp"

#include <functional>
#include <span>
#include <utility>

#include <strings.h>

#include "verdict/load_parts.hpp"

namespace lockstep::inline verdict {
namespace {

using namespace metering;
using Client = ClientMeter::Client;

constexpr std::size_t most_readings = 1000;

// Its name and its first argument; and its first key, if a count of keys follows that, as in a script.
std::size_t hash_command(const Exchange& exchange) {
  const auto& words = exchange.words;
  if (words.empty()) return 1;
  const auto hash = [&](std::size_t index) {
    return index < words.size() ? std::hash<std::string_view>()(words[index]) : 0;
  };
  const bool script = words.size() > 3 && words[2].size() == 1;
  return (hash(0) + 3 * hash(1) + (script ? 5 * hash(3) : 0)) | 1U;
}

bool blocks(const Exchange& exchange) {
  return !exchange.words.empty() &&
         std::ranges::any_of(name_list("BL", "BR", "BZ", "WAIT", "XREAD"), [&](std::string_view start) {
           return strncasecmp(exchange.words[0].c_str(), start.data(), start.size()) == 0;
         });
}

std::optional<double> ratio(std::int64_t count, std::int64_t per) {
  return per > 0 ? std::optional(static_cast<double>(count) / static_cast<double>(per)) : std::nullopt;
}

template <typename Part>
auto total(std::span<const Stretch> stretches, Part part) {
  std::remove_cvref_t<std::invoke_result_t<Part, const Stretch&>> sum{};
  for (const Stretch& stretch : stretches) sum += std::invoke(part, stretch);
  return sum;
}

void describe_counts(std::span<const Stretch> stretches, Duration length, Load& load) {
  const auto per_s = [&](std::int64_t count) { return static_cast<double>(count) / in_seconds(length); };
  Counts all;
  std::map<Op, Counts> by_op;
  for (const Stretch& stretch : stretches) {
    for (const auto& [op, counts] : stretch.by_op) {
      for (const auto count : {&Counts::answered, &Counts::ok, &Counts::commands, &Counts::retries}) {
        by_op[op].*count += counts.*count;
        all.*count += counts.*count;
      }
    }
  }
  for (const auto& [op, own] : by_op) {
    if (own.answered > 0)
      load.operations[op->name] = {per_s(own.answered), per_s(own.ok), ratio(own.commands, own.ok),
                                   ratio(own.retries, own.ok)};
  }
  if (all.answered == 0) return;
  const std::int64_t successes = total(stretches, &Stretch::successes);
  load.calls_per_s = per_s(all.answered);
  load.successes_per_s = per_s(successes);
  load.commands_per_success = ratio(total(stretches, &Stretch::commands), successes);
  load.retries_per_success = ratio(all.retries, successes);
}

}  // namespace

// A reading without the server's CPU time ends a stretch and begins the next; the one that the last reading
// begins is not measured. The server's answer follows each as a reading of its own.
class LoadMeter::State {
 public:
  void feed(const Event& event) {
    std::visit([&](const auto& body) { on(body, event.process, event.time); }, event.body);
  }

  [[nodiscard]] Load load() const {
    const std::span stretches(stretches_.data(), stretches_.size() - 1);
    Load load;
    if (!recovering_ || stretches.empty() || stretches.back().to <= stretches.front().from) return load;
    const Duration length = stretches.back().to - stretches.front().from;
    load.measured = length;
    describe_counts(stretches, length, load);
    clients_.describe(load);
    recoveries_.describe(load);
    load.time_to_acquire = grants_.percentiles_if_any();
    load.hand_over = hand_overs_.delays.percentiles_if_any();
    if (const Duration restocking = total(stretches, &Stretch::restocking); restocking > Duration())
      load.restocking = in_seconds(restocking) / in_seconds(length);
    if (last_reading_) describe_readings(stretches, length, load);
    return load;
  }

 private:
  struct CpuSample {
    Time time{};
    Duration cpu{};
    std::int64_t successes = 0;
  };

  void on(const auto& /*other*/, Process /*process*/, Time /*now*/) {}
  void on(const FaultStart& start, Process /*process*/, Time /*now*/) { recoveries_.started(start); }

  void on(const FaultEnd& end, Process /*process*/, Time now) {
    if (!recovering_) recoveries_.ended(end, now);
  }

  void on(const Invoke& invoke, Process process, Time now) {
    const Call& call = invoke.call;
    if (process == Process::harness) {
      restocking_ = clients_.size() > 0;
      return;
    }
    count_restocking(now);
    restocking_ = false;
    Client& client = clients_.enter(process, now);
    if (call.probe || call.op == Op::setup) return;
    client.calling = call.op;
    client.call = call.id;
    client.first_command = client.last_command = 0;
    warmed_up_ = warmed_up_ || call.warm_up;
    if (call.late > Duration() && !call.warm_up) {
      ++iterations_;
      ++current().iterations;
      start_delays_.add(call.late);
    }
    if (call.subject != 0 && call.subject == client.subject_in_doubt && call.op->hold != OpSpec::Hold::closes)
      ++counts_of(call.op).retries;
    if (call.op->hold == OpSpec::Hold::closes) hand_overs_.released(call, now);
    if (!contends(call, client)) return;
    client.waiting_since = std::min(client.waiting_since, now - call.late);
    if (call.op->hold == OpSpec::Hold::opens) hand_overs_.asked(call);
  }

  void on(const Exchange& exchange, Process process, Time now) {
    if (process == Process::harness) return;
    ++current().commands;
    if (iterations_ > 0) note_queueing(exchange, now);
    Client* client = clients_.find(process);
    if (client == nullptr || !client->calling || exchange.background || exchange.call != client->call) return;
    Counts& counts = counts_of(*client->calling);
    ++counts.commands;
    const std::size_t command = hash_command(exchange);
    if (command == client->first_command || command == client->last_command) ++counts.retries;
    if (client->first_command == 0) client->first_command = command;
    client->last_command = command;
  }

  void on(const Complete& done, Process process, Time now) {
    Client* client = clients_.find(process);
    if (client == nullptr || !client->calling) return;
    client->calling.reset();
    const Call& call = done.call;
    const Duration latency = now - done.started + call.late;
    Counts& counts = counts_of(call.op);
    if (done.outcome != Outcome::info) ++counts.answered;
    if (done.outcome == Outcome::ok) ++counts.ok;
    if (done.outcome == Outcome::fail && call.op->refusal_is_retry) ++counts.retries;
    client->subject_in_doubt = done.outcome == Outcome::info ? call.subject : 0;
    if (call.late > Duration() && !call.warm_up) stretch_at(now - latency).latency.add(latency);

    if (contends(call, *client)) {
      if (call.op->hold == OpSpec::Hold::opens) hand_overs_.answered(done, now);
      if (done.outcome == Outcome::ok) succeed(call, *client, latency, now);
      // In an open loop the client's next iteration is somebody else's request.
      if (done.outcome == Outcome::ok || call.late > Duration()) clients_.end_wait(*client, now);
    }
    if (client->crashed) clients_.retire(process, now);
  }

  void on(const Note& note, Process process, Time now) {
    Client* client = clients_.find(process);
    if (note.spec->success && client != nullptr && !recovering_) count_success(*client, now);
  }

  void on(const Crashed& /*crashed*/, Process process, Time now) {
    Client* client = clients_.find(process);
    if (client == nullptr) return;
    client->crashed = true;
    if (!client->calling) clients_.retire(process, now);
  }

  void on(const PhaseChange& change, Process /*process*/, Time now) {
    if (change.phase != Phase::recovery || std::exchange(recovering_, true)) return;
    clients_.end(now);
    recoveries_.end(now);
    // A history without readings is measured from its start, unless it ended in its warm-up.
    if (!last_reading_ && !warmed_up_) end_stretch(now);
  }

  void on(const Reading& reading, Process /*process*/, Time now) {
    if (reading.server_cpu) {
      if (cpu_.size() < most_readings) cpu_.push_back({now, *reading.server_cpu, successes_});
      return;
    }
    if (stretches_.size() == most_readings) return;
    if (last_reading_) {
      current().offered = reading.offered - last_reading_->offered;
      current().harness_busy = reading.harness_busy - last_reading_->harness_busy;
      end_stretch(now);
    } else {
      stretches_ = {Stretch{.from = now}};
      clients_.begin(now);
      recoveries_.begin();
      hand_overs_.delays = {};
      last_call_ = now;
    }
    last_reading_ = reading;
  }

  // A nested acquire wins nothing that the client does not have.
  static bool contends(const Call& call, const Client& client) {
    return call.op->success && (call.op->hold != OpSpec::Hold::opens || call.subject != client.held_token);
  }

  void count_success(Client& client, Time now) {
    ++successes_;
    ++current().successes;
    ++client.successes;
    recoveries_.succeeded(now);
  }

  void succeed(const Call& call, Client& client, Duration latency, Time now) {
    count_success(client, now);
    if (call.op->hold != OpSpec::Hold::opens) return;
    client.held_token = call.subject;
    if (!call.warm_up) grants_.add(latency);
  }

  void note_queueing(const Exchange& exchange, Time now) {
    constexpr int usual_spread = 4;
    fastest_reply_ = std::min(fastest_reply_, now - exchange.sent);
    const Time overdue = exchange.sent + usual_spread * fastest_reply_;
    if (overdue >= now || blocks(exchange)) return;
    for (auto stretch = stretches_.rbegin(); stretch != stretches_.rend() && stretch->to > overdue; ++stretch)
      stretch->queueing += std::min(now, stretch->to) - std::max(overdue, stretch->from);
  }

  // The harness calls only after it has held the clients back, which it began to do right after their last
  // call.
  void count_restocking(Time now) {
    const Time since = std::exchange(last_call_, now);
    if (restocking_) current().restocking += now - since;
  }

  void end_stretch(Time now) {
    count_restocking(now);
    current().to = now;
    stretches_.push_back({.from = now});
  }

  Stretch& current() { return stretches_.back(); }
  Counts& counts_of(Op op) {
    for (auto& [known, counts] : current().by_op) {
      if (known == op) return counts;
    }
    return current().by_op.emplace_back(op, Counts()).second;
  }

  Stretch& stretch_at(Time time) {
    auto stretch = stretches_.end() - 1;
    while (stretch != stretches_.begin() && stretch->from > time) --stretch;
    return *stretch;
  }

  // Between two readings. Absent unless the server answered every one.
  [[nodiscard]] std::optional<double> server_busy(std::size_t from, std::size_t to) const {
    if (cpu_.size() != stretches_.size() || cpu_[to].time <= cpu_[from].time) return std::nullopt;
    if (cpu_[to].cpu < cpu_[from].cpu) return std::nullopt;
    return in_seconds(cpu_[to].cpu - cpu_[from].cpu) / in_seconds(cpu_[to].time - cpu_[from].time);
  }

  void describe_readings(std::span<const Stretch> stretches, Duration length, Load& load) const {
    load.harness_busy =
        std::clamp(in_seconds(total(stretches, &Stretch::harness_busy)) / in_seconds(length), 0.0, 1.0);
    load.server_busy = server_busy(0, stretches.size());
    if (load.server_busy && cpu_.back().successes > cpu_.front().successes) {
      load.server_cpu_per_success =
          (cpu_.back().cpu - cpu_.front().cpu) / (cpu_.back().successes - cpu_.front().successes);
    }
    if (const std::int64_t planned = last_reading_.value().offered; planned > 0) {
      OpenLoop& loop = load.open_loop.emplace();
      loop = {
          .offered_per_s = static_cast<double>(total(stretches, &Stretch::offered)) / in_seconds(length),
          .achieved_per_s = static_cast<double>(total(stretches, &Stretch::iterations)) / in_seconds(length),
          .planned = planned,
          .unserved = std::max<std::int64_t>(planned - iterations_, 0),
          .start_delay = start_delays_.percentiles_if_any()};
      for (std::size_t step = 0; step < stretches.size(); ++step) {
        if (stretches[step].to <= stretches[step].from) continue;
        loop.steps.push_back(pace_of(stretches[step], server_busy(step, step + 1), clients_.size()));
        if (!load.bottleneck) load.bottleneck = loop.steps.back().bottleneck;
      }
    }
    if (!load.bottleneck && load.harness_busy >= std::max(saturated, load.server_busy.value_or(0)))
      load.bottleneck = Bottleneck::harness;
  }

  std::vector<Stretch> stretches_{1};
  std::optional<Reading> last_reading_;
  std::vector<CpuSample> cpu_;
  ClientMeter clients_;
  HandOvers hand_overs_;
  Recoveries recoveries_;
  Latency grants_;
  Latency start_delays_;
  std::int64_t successes_ = 0;
  std::int64_t iterations_ = 0;  // of an open loop, after the warm-up
  Duration fastest_reply_ = never;
  Time last_call_{};
  bool restocking_ = false;
  bool warmed_up_ = false;
  bool recovering_ = false;
};

LoadMeter::LoadMeter() : state_(std::make_unique<State>()) {}
LoadMeter::~LoadMeter() = default;

void LoadMeter::feed(const Event& event) { state_->feed(event); }
Load LoadMeter::load() const { return state_->load(); }

}  // namespace lockstep::inline verdict
