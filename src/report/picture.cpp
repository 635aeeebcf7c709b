#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/witness.hpp"

namespace lockstep::report {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Span::Kind;

constexpr std::size_t longest_label = 72;
constexpr std::size_t most_overlaps = 16;

// The clients whose faults matter: the violation's, and those of the calls that it names.
std::set<Process> involved_in(const Violation& violation, const std::vector<Span>& spans) {
  std::set<Process> involved(violation.processes.begin(), violation.processes.end());
  involved.insert(Process::harness);
  for (const Span& span : spans) {
    if (span.culprit) involved.insert(span.process);
  }
  return involved;
}

// The lowest is shown first. Bystanders' refusals changed nothing, and their faults seldom did.
int rank_of(const Span& span, bool involved) {
  if (span.culprit) return 0;
  if (involved && span.kind == Kind::fault) return 1;
  if (span.kind == Kind::fault || span.outcome == Outcome::fail) return involved ? 4 : 5;
  return involved ? 2 : 3;
}

struct Selection {
  std::map<Process, std::vector<Span>> lanes;
  std::size_t omitted = 0;
};

Selection select(std::vector<Span> spans, const Scene& scene) {
  const Violation& violation = scene.violation;
  // Of a busy history, a little context is all that can be read.
  const std::size_t most_bystanders = scene.whole ? most_spans : 12;
  const std::set<Process> involved = involved_in(violation, spans);
  std::vector<std::tuple<int, Duration, std::size_t>> order;
  order.reserve(spans.size());
  for (const Span& span : spans) {
    order.emplace_back(rank_of(span, involved.contains(span.process)),
                       std::max({Duration::zero(), violation.at - span.given_up.value_or(span.to),
                                 span.from - violation.at}),
                       order.size());
  }
  std::ranges::sort(order);

  Selection selection{.omitted = spans.size()};
  std::size_t bystanders = 0;
  for (const auto& [rank, distance, index] : order) {
    Span& span = spans[index];
    if (spans.size() - selection.omitted == most_spans || bystanders == most_bystanders) break;
    const bool has_lane = selection.lanes.contains(span.process);
    if (!has_lane && (selection.lanes.size() == most_lanes || (rank == 5 && !scene.whole))) continue;
    if (rank > 1) ++bystanders;
    --selection.omitted;
    selection.lanes[span.process].push_back(std::move(span));
  }
  return selection;
}

struct Window {
  Time from{};
  Time to{};
};

// It covers the culprits and the releases that end their holds. A fault that began long before is cut off.
Window window_of(const Selection& selection, const Scene& scene) {
  Window window{scene.violation.at, scene.violation.at};
  for (const auto& [process, spans] : selection.lanes) {
    for (const Span& span : spans) {
      window.from = std::min(window.from, span.culprit ? span.from : std::max(span.from, scene.earliest()));
      if (span.culprit || span.from > scene.violation.at)
        window.to = std::max(window.to, std::min(span.given_up.value_or(span.to), scene.events.back().time));
    }
  }
  return window;
}

Json to_json(const Span& span, Window window) {
  // A summary may name the end of such a lease, so the bar must reach it.
  if (span.culprit && span.kind == Kind::lease && span.to < never) window.to = std::max(window.to, span.to);
  Json json = {{"kind", name_of(span.kind)},
               {"from", std::max(span.from, window.from).count()},
               {"to", std::min(span.to, window.to).count()},
               {"label", printable(span.label.substr(0, longest_label)) +
                             (span.label.size() > longest_label ? "..." : "")}};
  if (span.outcome) json["outcome"] = name_of(*span.outcome);
  if (span.culprit) json["culprit"] = true;
  if (span.given_up && *span.given_up <= window.to)
    json["given_up"] = std::max(*span.given_up, window.from).count();
  if (span.from < window.from) json["began_earlier"] = true;
  if (span.to > window.to) json["goes_on"] = true;
  return json;
}

}  // namespace

std::string picture_json(const Scene& scene, const CheckKind& check) {
  if (scene.events.empty()) return "";
  Picture picture = picture_of(scene);
  if (check.draw != nullptr) check.draw(scene, picture);
  Selection selection = select(std::move(picture.spans), scene);
  const Window window = window_of(selection, scene);
  Json json = {{"at", scene.violation.at.count()},
               {"damage", Json::array()},
               {"overlaps", Json::array()},
               {"lanes", Json::array()},
               {"omitted_spans", selection.omitted}};
  for (const auto& [amount, what] : picture.damage)
    json["damage"].push_back({{"amount", amount}, {"what", what}});
  for (const auto& [from, to] :
       std::span(picture.overlaps).first(std::min(picture.overlaps.size(), most_overlaps))) {
    json["overlaps"].push_back(
        {std::clamp(from, window.from, window.to).count(), std::clamp(to, window.from, window.to).count()});
  }
  for (auto& [process, lane] : selection.lanes) {
    std::ranges::stable_sort(lane, {}, &Span::from);
    Json& entry = json["lanes"].emplace_back(Json{{"process", number(process)}, {"spans", Json::array()}});
    for (const Span& span : lane) entry["spans"].push_back(to_json(span, window));
  }
  return json.dump();
}

}  // namespace lockstep::report
