#include "base/json_limits.hpp"

#include <boost/container/small_vector.hpp>
#include <fmt/format.h>

namespace lockstep::inline base {

void refuse_oversized_json(std::string_view text, JsonLimits limits) {
  // The parser would take it for the end.
  if (text.find('\0') != std::string_view::npos) throw BadJson("not JSON: it holds a zero byte");
  boost::container::small_vector<std::size_t, 8> members;  // of each open object or array
  std::size_t values = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (letter == '[' || letter == '{') {
      if (members.size() == limits.depth)
        throw BadJson(fmt::format("nested more than {} deep", limits.depth));
      members.push_back(0);
      ++values;
    } else if (members.empty()) {
      continue;
    } else if (letter == ']' || letter == '}') {
      members.pop_back();
    } else if (letter == ':' && ++members.back() > most_members) {
      throw BadJson(fmt::format("more than {} members in one object", most_members));
    } else if (letter == ',' && ++values > limits.values) {
      throw BadJson(fmt::format("more than {} values", limits.values));
    }
  }
}

}  // namespace lockstep::inline base
