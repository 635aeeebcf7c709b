#include "check/linear/register_order.hpp"

#include "check/linear/decide.hpp"

namespace lockstep::inline check::linear {

RegisterOrder::RegisterOrder(std::size_t remembered) : remembered_(remembered), forget_above_(remembered) {
  versions_[nil_value].chain = std::make_shared<Zone>();
}

bool RegisterOrder::begin(const RegisterCall& call) {
  if (versions_.size() > forget_above_) forget(call.start);
  in_flight_.emplace_hint(in_flight_.end(), call.id, call);
  if (call.op == Access::read) return true;
  if (const Version* old = find(call.value); old != nullptr && !old->is_assumed()) return false;
  versions_[call.value] = {.writer = call};
  return true;
}

RegisterCall RegisterOrder::take(CallId id) {
  const RegisterCall call = in_flight_.at(id);
  in_flight_.erase(id);
  return call;
}

std::optional<Misfit> RegisterOrder::succeeded(const RegisterCall& call) {
  if (call.op != Access::read) closed(call.value, call.end);
  std::optional<Misfit> misfit = place(call);
  if (!misfit) return std::nullopt;
  if (misfits_to_explain_ > 0) {
    --misfits_to_explain_;
    misfit->possible = possible_values(call);
  }

  // Later calls that see the same value are not news. Should one be a misfit anyway, this one is party to it.
  RegisterCall rewrite = call;
  rewrite.start = RegisterCall{}.start;
  for (const RegisterCall& other : misfit->calls) {
    if (other.op != Access::start) rewrite.started = std::min(rewrite.started, other.started);
  }
  if (const Version* old = find(call.value); old != nullptr && old->writer.end == no_end)
    rewrite.end = no_end;
  versions_[call.value] = {.writer = rewrite};
  return misfit;
}

std::optional<Misfit> RegisterOrder::failed(const RegisterCall& call) {
  if (call.op == Access::read) return std::nullopt;
  closed(call.value, call.end);
  Version* version = find(call.value);
  if (version == nullptr) return std::nullopt;
  if (version->chain) return Misfit{Misfit::Kind::refused, call.value, {call, version->chain->last_to_start}};
  version->refused = true;
  return std::nullopt;
}

void RegisterOrder::closed(std::int64_t value, Tick end) {
  if (Version* version = find(value)) version->writer.end = end;
}

// Changes nothing unless the call fits.
std::optional<Misfit> RegisterOrder::place(const RegisterCall& call) {
  Path path;
  Zone zone;
  if (auto misfit = try_out(call, path, zone)) return misfit;
  const std::shared_ptr<Zone> chain = path.base != nullptr ? path.base->chain : std::make_shared<Zone>();
  *chain = zone;
  link(path, chain, call);
  index(chain);
  return std::nullopt;
}

// If the call fits, finds its path and the zone that its chain would then have.
std::optional<Misfit> RegisterOrder::try_out(const RegisterCall& call, Path& path, Zone& zone) {
  if (auto misfit = trace(call.value, path)) return misfit;
  const Zone* chain = path.base != nullptr ? path.base->chain.get() : nullptr;
  zone = chain != nullptr ? *chain : Zone{call, path.unseen.front()->writer};
  if (auto misfit = extend(zone, path, call)) return misfit;
  const Zone* other = crossing(zone, chain);
  if (other == nullptr) return std::nullopt;
  return Misfit{Misfit::Kind::crossed,
                call.value,
                {zone.first_to_end, other->last_to_start, other->first_to_end, zone.last_to_start}};
}

std::vector<std::int64_t> RegisterOrder::possible_values(RegisterCall call) {
  std::vector<std::pair<Tick, std::int64_t>> found;
  call.op = Access::read;
  for (const auto& [value, version] : versions_) {
    call.value = value;
    Path path;
    Zone zone;
    if (!try_out(call, path, zone)) found.emplace_back(version.writer.start, value);
  }
  std::ranges::sort(found);
  std::vector<std::int64_t> values;
  for (std::size_t at = found.size() - std::min(found.size(), most_possible_states); at < found.size(); ++at)
    values.push_back(found[at].second);
  return values;
}

std::optional<Misfit> RegisterOrder::trace(std::int64_t value, Path& path) {
  while (true) {
    Version* version = find(value);
    // A path longer than this is a ring of calls that each expect another's value.
    if (version == nullptr || path.unseen.size() > versions_.size())
      return Misfit{Misfit::Kind::absent, value};
    if (version->refused) return Misfit{Misfit::Kind::refused, value, {version->writer}};
    if (version->chain) {
      path.base = version;
      break;
    }
    path.unseen.push_back(version);
    if (version->writer.op != Access::cas || version->is_assumed()) break;
    value = version->writer.expected;
  }
  std::reverse(path.unseen.begin(), path.unseen.end());
  return std::nullopt;
}

// Adds the path's writers and the call to the zone, if the chain's own order still agrees with real time.
std::optional<Misfit> RegisterOrder::extend(Zone& zone, const Path& path, const RegisterCall& call) {
  if (path.base != nullptr && path.base->replaced) {
    const auto& [cas, proof] = *path.base->replaced;
    if (!path.unseen.empty()) {
      return Misfit{Misfit::Kind::forked, cas.expected, {cas, path.unseen.front()->writer}};
    }
    if (proof.end < call.start) return Misfit{Misfit::Kind::reversed, call.value, {proof, call, cas}};
  }
  const auto add = [&](const RegisterCall& added) {
    if (added.end < zone.first_to_end.end) zone.first_to_end = added;
    if (added.start > zone.last_to_start.start) zone.last_to_start = added;
  };
  for (const Version* version : path.unseen) {
    if (version->writer.end < zone.last_to_start.start) {
      return Misfit{Misfit::Kind::reversed, call.value, {version->writer, zone.last_to_start}};
    }
    add(version->writer);
  }
  add(call);
  return std::nullopt;
}

// Another chain that must come both before and after this one. The chain's own entries in moments_ never
// match, because they start before it first ends.
const RegisterOrder::Zone* RegisterOrder::crossing(const Zone& zone, const Zone* own) const {
  const Tick first_end = zone.first_to_end.end;
  const Tick last_start = zone.last_to_start.start;
  const auto moment = moments_.upper_bound(first_end);
  if (moment != moments_.end() && moment->second.first_to_end.end < last_start) return &moment->second;

  auto span = std::make_reverse_iterator(spans_.lower_bound(last_start));
  if (span != spans_.rend() && span->second.get() == own) ++span;
  if (span != spans_.rend() && span->second->last_to_start.start > first_end) return span->second.get();
  return nullptr;
}

void RegisterOrder::link(const Path& path, const std::shared_ptr<Zone>& chain, const RegisterCall& call) {
  if (path.unseen.empty()) return;
  RegisterCall proof = call;
  for (std::size_t place = path.unseen.size(); place-- > 0;) {
    Version& version = *path.unseen[place];
    version.chain = chain;
    if (version.writer.end < proof.end) proof = version.writer;
    Version* before = place > 0 ? path.unseen[place - 1] : path.base;
    if (before != nullptr) before->replaced = Replacement{version.writer, proof};
  }
  // An unknown cas that is seen only now may have ended long ago, which dates the earlier replacements too.
  for (const Version* version = path.base; version != nullptr && version->writer.op == Access::cas;) {
    Version* before = find(version->writer.expected);
    if (before == nullptr || before->chain != chain || !before->replaced) break;
    if (before->replaced->proof.end <= proof.end) break;
    before->replaced->proof = proof;
    version = before;
  }
}

void RegisterOrder::index(const std::shared_ptr<Zone>& chain) {
  const Tick end = chain->first_to_end.end;
  const Tick start = chain->last_to_start.start;
  if (chain->spans()) {
    spans_.try_emplace(end, chain);
    return;
  }
  const auto later = moments_.lower_bound(start);
  if (later != moments_.end() && later->second.first_to_end.end <= end) return;
  const auto added = moments_.insert_or_assign(later, start, *chain);
  while (added != moments_.begin() && std::prev(added)->second.first_to_end.end >= end) {
    moments_.erase(std::prev(added));
  }
}

// Every call that has yet to succeed starts at the horizon or later.
void RegisterOrder::forget(Tick now) {
  const Tick horizon = in_flight_.empty() ? now : in_flight_.begin()->second.start;
  std::erase_if(versions_, [&](const auto& entry) { return is_gone(entry.second, horizon); });
  while (spans_.size() > 1 && std::next(spans_.begin())->first < horizon) spans_.erase(spans_.begin());
  while (moments_.size() > 1 && std::next(moments_.begin())->second.first_to_end.end < horizon) {
    moments_.erase(moments_.begin());
  }
  forget_above_ = remembered_ + versions_.size() + versions_.size() / 2;
}

// Whether every call that starts at the horizon and needs this value would be a misfit.
bool RegisterOrder::is_gone(const Version& version, Tick horizon) const {
  if (version.writer.end >= horizon) return false;
  if (version.refused || (version.replaced && version.replaced->proof.end < horizon)) return true;
  const Zone needed{version.chain ? version.chain->first_to_end : version.writer, {.start = horizon}};
  return crossing(needed, version.chain.get()) != nullptr;
}

RegisterOrder::Version* RegisterOrder::find(std::int64_t value) {
  const auto found = versions_.find(value);
  return found == versions_.end() ? nullptr : &found->second;
}

}  // namespace lockstep::inline check::linear
