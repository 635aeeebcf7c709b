#include "base/json_limits.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace lockstep::inline base {

void refuse_oversized_json(std::string_view text, JsonLimits limits) {
  using Event = nlohmann::json::parse_event_t;
  // The parser would take it for the end.
  if (text.find('\0') != std::string_view::npos) throw BadJson("not JSON: it holds a zero byte");
  if (text.size() <= limits.depth) return;
  std::vector<std::size_t> members(limits.depth + 1);  // of the latest object at each depth
  std::size_t values = 0;
  // Keeps no value: with a callback, the parser takes quadratic time to build a list of objects.
  const auto count = [&](int level, Event event, const nlohmann::json& /*value*/) {
    const auto depth = static_cast<std::size_t>(level);
    const bool opens = event == Event::object_start || event == Event::array_start;
    if (opens && depth == limits.depth) throw BadJson(fmt::format("nested more than {} deep", limits.depth));
    if (opens) members[depth + 1] = 0;
    if (event == Event::key && ++members[depth] > most_members)
      throw BadJson(fmt::format("more than {} members in one object", most_members));
    if ((opens || event == Event::value) && ++values > limits.values)
      throw BadJson(fmt::format("more than {} values", limits.values));
    return opens;
  };
  std::ignore = nlohmann::json::parse(text, count, false);
}

}  // namespace lockstep::inline base
