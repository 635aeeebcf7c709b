#pragma once

#include "base/errors.hpp"
#include "runtime/core/client_connection.hpp"
#include "targets/process/launch.hpp"

// The lines that pass between lockstep and an adapter.
namespace lockstep::adapter {

// Its text says what the adapter did: "printed ...".
class BadMessage : public InputError {
 public:
  using InputError::InputError;
};

inline constexpr std::int64_t init_id = 1;

std::string init_line(const InitOptions& init_options, const Addresses& addresses);
std::string close_line(std::int64_t id);
std::string cancel_line(std::int64_t id, Process client, std::int64_t call);
std::string reply_line(std::int64_t ask);
// To a StoreRequest.
std::string reply_line(std::int64_t ask, const Answer& answer);

struct Response {
  std::int64_t id = 0;
  Outcome outcome{};
  Cause cause = Cause::none;
  std::string detail;
  std::optional<std::int64_t> fence;
  std::optional<Duration> lease;
  std::optional<std::string> value;   // under the operation's `result_name`
  JsonText answer;                    // in its place, under a workload in Lua
  std::vector<std::string> findings;  // of `verify`
};

// An event about a hold.
struct Notice {
  std::string token;
  std::optional<Duration> lease;  // absent: it is lost
};

// An event that becomes one of the workload's notes.
struct Report {
  const NoteSpec* spec = nullptr;
  std::int64_t request = 0;  // the id of the call on which it is made
  std::int64_t subject = 0;
  std::optional<Duration> lease;    // counted from that call
  std::optional<std::int64_t> ask;  // the adapter waits for a reply with this number
};

// An event that asks something of the database, or causes the side effect.
struct StoreRequest {
  std::int64_t request = 0;  // the id of the call on whose behalf it is made
  std::int64_t ask = 0;
  StoreAccess access;
};

// These throw BadMessage.
std::variant<Response, Notice, Report, StoreRequest> read_message(std::string_view line,
                                                                  const Schema& schema);
// From an `ok` reply to init.
RecipeTraits read_traits(std::string_view line, const InitOptions& init_options);
// Fills in all that the adapter decides of `result`, whose call it answers.
void read_result(const Response& response, Complete& result);

}  // namespace lockstep::adapter
