#include "report/json_document.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/json_limits.hpp"
#include "base/typed.hpp"

namespace lockstep::report {

Json parse_document(std::string_view text) {
  const auto invalid_at = [&](std::size_t byte) {
    const auto line = 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, byte), '\n'));
    return std::runtime_error(
        fmt::format("it is not valid JSON in line {}{}", line, hidden_cause(line_of(text, line))));
  };
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) throw invalid_at(zero);
  refuse_oversized_json(text, {.depth = 32, .values = 8'000'000});
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) throw std::runtime_error("it is cut short");
    throw invalid_at(error.byte - 1);
  } catch (const Json::out_of_range&) {
    throw std::runtime_error("it has a number that is too large");
  }
}

void refuse_other_format(const Json& format, int known, const std::string& file) {
  if (format == known) return;
  if (!format.is_number_integer()) throw InputError(file + ": it is damaged: its format is no whole number");
  throw InputError(
      fmt::format("{}: its format is {}, but this lockstep reads format {}; use a newer lockstep", file,
                  format.dump(), known));
}

std::string checksum_of(const Json& json) {
  return hex_digits(hash_text(nlohmann::json::parse(json.dump()).dump()));
}

}  // namespace lockstep::report
