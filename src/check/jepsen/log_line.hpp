#pragma once

#include <optional>
#include <string_view>

// What one line of Jepsen's log looks like. A message opens with one of these headers, and may go on over
// further lines, which have none:
//
//   2026-01-31 10:00:00,000{GMT}<tab>INFO<tab>[thread] logger: message    jepsen.log
//   INFO<tab>[thread] logger: message                                     the console
//   INFO [2017-01-31 10:00:00,000] thread - logger message                older releases
//   INFO  logger - message                                                the oldest
namespace lockstep::inline check::jepsen {

// The message, if it is from a logger of operations and is no prose. It may be a damaged operation.
std::optional<std::string_view> logged_operation(std::string_view line);

bool has_header(std::string_view line);
bool has_broken_header(std::string_view line);
// A message that comes only when a test's operations are over: of its analysis, or of the next test.
bool ends_test(std::string_view line);

// As an operation without a header does, even one that is cut short.
bool opens_as_operation(std::string_view line);
// Anywhere in the text. Jepsen's printed maps, such as {:process 0, :type :ok}, do not count.
bool holds_operation(std::string_view text);

}  // namespace lockstep::inline check::jepsen
