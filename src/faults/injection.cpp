#include "faults/injection.hpp"

#include "base/text.hpp"
#include "faults/declared_servers.hpp"
#include "redis/protocol/command_effects.hpp"
#include "redis/transport/slots.hpp"

namespace lockstep::inline faults {
namespace {

std::string with_key(const redis::Command& command) {
  constexpr std::size_t longest = 48;
  const std::string* key = redis::routing_key(command);
  return shortened(redis::command_title(command), longest) +
         (key == nullptr ? "" : " " + shortened(*key, longest));
}

}  // namespace

Injection::Injection(TrialContext& its_context, const FaultSpec& its_spec, const Point& point, FaultId id,
                     int its_variant, std::int64_t& injected)
    : context(its_context),
      spec(its_spec),
      actor(point.actor),
      site(point.site),
      label(point.label),
      variant(its_variant),
      passage(point.passage),
      connection(point.connection),
      node(point.node),
      bystanders(point.actor.process_peers()),
      id_(id),
      injected_(injected) {
  if (point.call != nullptr) keys = keys_of(*point.call);
  if (point.command == nullptr) return;
  command = is_declared_server(node) ? text_of_declared_request(*point.command) : with_key(*point.command);
}

Duration Injection::length() const {
  if (spec.duration) return *spec.duration;
  // The first variant outlasts a service's own lock too.
  const bool affordable = context.world.simulated() || (spec.kind->effects.freezes_client &&
                                                        context.own_lock <= longest_lock_outlasted_in_live);
  const Duration scale =
      std::max(context.rules.time_scale(), variant == 0 && affordable ? context.own_lock : Duration());
  const Duration margin = std::min<Duration>(std::chrono::milliseconds(3), scale / 8);
  const std::array<Duration, first_very_long + 2> by_variant = {
      scale + scale / 4,
      scale + margin,
      scale + scale / 8,
      scale + scale / 2,
      2 * scale + scale / 8,
      scale,
      scale - margin,
      scale - scale / 4,
      scale / 2,
      scale / 16,
      context.timeout + context.timeout / 5,
      24 * scale,
      5 * scale,
  };
  return by_variant.at(static_cast<std::size_t>(variant));
}

std::string Injection::place(std::string_view opening) const {
  if (command.empty()) return "";
  return std::string(opening) + (site == Site::request ? "before " : "after ") + command;
}

void Injection::begin(const std::string& detail) const {
  ++injected_;
  const std::string name(spec.kind->name);
  context.record(actor.process, FaultStart{id_, name, {}, detail, spec.kind->effects});
  for (const Process bystander : bystanders)
    context.record(bystander, FaultStart{share_of(id_, bystander), name, {}, detail, spec.kind->effects});
  shared_ = true;
}

void Injection::begin_on(std::vector<Key> victims, std::string detail) const {
  ++injected_;
  context.record(Process::harness, FaultStart{id_, std::string(spec.kind->name), std::move(victims),
                                              std::move(detail), spec.kind->effects});
}

void Injection::end(bool missed) const {
  if (missed) --injected_;
  context.record(Process::harness, FaultEnd{id_, missed});
  if (!shared_) return;
  for (const Process bystander : bystanders)
    context.record(Process::harness, FaultEnd{share_of(id_, bystander), missed});
}

Task<> Injection::hold(Gate* gate, std::string detail) const {
  begin(show_duration(length()) + detail);
  context.longest_fault = std::max(context.longest_fault, length());
  gate->close();
  co_await context.sleep_until_recovery(length());
  end();
  gate->open();
}

}  // namespace lockstep::inline faults
