#include "check/jepsen/number.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace lockstep::inline check::jepsen {
namespace {

constexpr std::int64_t largest_exponent = 400;

bool is_digits(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char letter) { return letter >= '0' && letter <= '9'; });
}

}  // namespace

std::optional<std::string> plain_number(std::string_view text) {
  if (is_digits(text) && (text.size() == 1 || text.front() != '0')) return std::string(text);
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  std::optional<std::int64_t> exponent = 0;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    exponent = parse_integer(text.substr(mark + (text.substr(mark + 1).starts_with('+') ? 2 : 1)));
    text = text.substr(0, mark);
  }
  if (!exponent || *exponent < -largest_exponent || *exponent > largest_exponent) return std::nullopt;
  const std::string_view whole = text.substr(0, text.find('.'));
  const std::string_view fraction = whole.size() < text.size() ? text.substr(whole.size() + 1) : "0";
  if (!is_digits(whole) || !is_digits(fraction)) return std::nullopt;

  // Zeros at both ends give the point room to move.
  const std::string zeros(static_cast<std::size_t>(std::abs(*exponent)), '0');
  std::string plain = zeros + std::string(whole) + std::string(fraction) + zeros;
  plain.insert(static_cast<std::size_t>(std::ssize(zeros) + std::ssize(whole) + *exponent), ".");
  plain.erase(0, std::min(plain.find_first_not_of('0'), plain.find('.') - 1));
  plain.erase(plain.find_last_not_of('0') + 1);
  if (plain.ends_with('.')) plain.pop_back();
  return negative && plain != "0" ? "-" + plain : plain;
}

}  // namespace lockstep::inline check::jepsen
