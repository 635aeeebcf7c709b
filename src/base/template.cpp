#include "base/template.hpp"

#include "base/text.hpp"

namespace lockstep::inline base {
namespace {

// Takes a name between those braces from the front of the text, if there is one. A hyphen, or a space beside
// the name, is a typing mistake, which should be told as one.
std::optional<std::string_view> take_name(std::string_view& text, std::string_view open,
                                          std::string_view close) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789-.";
  std::string_view rest = text;
  if (!take_prefix(rest, open)) return std::nullopt;
  const std::string_view inside = rest;
  take_run(rest, " ");
  const std::string_view name = take_run(rest, letters);
  take_run(rest, " ");
  const std::size_t size = inside.size() - rest.size();
  if (name.empty() || std::isalpha(name.front()) == 0 || contains_text(name, "..") ||
      !take_prefix(rest, close))
    return std::nullopt;
  text = rest;
  return inside.substr(0, size);
}

}  // namespace

Template::Template(std::string_view text) {
  while (!text.empty()) {
    if (take_prefix(text, "${")) {
      texts_.back() += "${";
    } else if (const auto literal = take_name(text, "{{", "}}")) {
      texts_.back().append("{").append(*literal).append("}");
    } else if (const auto name = take_name(text, "{", "}")) {
      names_.emplace_back(*name);
      texts_.emplace_back();
    } else {
      texts_.back() += text.front();
      text.remove_prefix(1);
    }
  }
}

std::string Template::fill(const std::function<std::string(const std::string&)>& value_of) const {
  std::string text = texts_.front();
  for (std::size_t at = 0; at < names_.size(); ++at) text.append(value_of(names_[at])).append(texts_[at + 1]);
  return text;
}

bool uses_placeholder(const Template& command, const NamedTemplates& environment, std::string_view name) {
  const auto uses = [&](const Template& text) { return std::ranges::count(text.names(), name) > 0; };
  return uses(command) || std::ranges::any_of(environment, uses, &NamedTemplates::value_type::second);
}

}  // namespace lockstep::inline base
