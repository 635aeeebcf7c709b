#include "scenario/server_condition.hpp"

#include <fmt/format.h>

#include "base/scan.hpp"
#include "base/text.hpp"

namespace lockstep::scenario {
namespace {

// Empty if the text does not open with a version.
std::vector<std::int64_t> take_version(std::string_view& text) {
  std::vector<std::int64_t> parts;
  while (const auto part = parse_integer(take_run(text, digits))) {
    parts.push_back(*part);
    if (parts.size() == 3 || !take_prefix(text, ".")) return parts;
  }
  return {};
}

}  // namespace

ServerCondition::ServerCondition(const Value& value) {
  std::string_view text = trimmed(value.text());
  product_ = plain_name(take_run(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"));
  const std::vector<std::string> products = {"redis", "valkey"};
  if (!product_.empty() && !contains(products, product_)) value.refuse_unknown("server", product_, products);

  const auto refuse = [&] {
    value.refuse(fmt::format(R"(server must be like "<7", ">=7.2", "valkey" or "redis >=7 <8", not "{}")",
                             value.text()));
  };
  for (take_run(text, " "); !text.empty(); take_run(text, " ,")) {
    const std::string_view relation = take_run(text, "<=>");
    take_run(text, " ");
    auto version = take_version(text);
    if (version.empty() || !contains(name_list("", "=", "==", "<", "<=", ">", ">="), relation)) refuse();
    comparisons_.push_back({std::string(relation.empty() ? "=" : relation), std::move(version)});
  }
  if (product_.empty() && comparisons_.empty()) refuse();
}

bool ServerCondition::matches(const redis::ServerInfo& server) const {
  if (!product_.empty() && product_ != server.product) return false;
  return std::ranges::all_of(comparisons_, [&](const Comparison& comparison) {
    std::vector<std::int64_t> actual(server.version.begin(), server.version.end());
    actual.resize(comparison.version.size());
    if (actual == comparison.version) return contains(comparison.relation, '=');
    return contains(comparison.relation, actual < comparison.version ? '<' : '>');
  });
}

}  // namespace lockstep::scenario
