// From a call to its request, and from the reply to its result.
#pragma once

#include "targets/http/http_connection.hpp"
#include "workload/service_spec.hpp"

namespace lockstep::service {

// From a client's earlier replies: JSON, by the names of their placeholders.
using SavedValues = std::map<std::string, std::string, std::less<>>;

// What fills a request's placeholders.
struct CallValues {
  const Call& call;
  const Rules& rules;
  Process client;
  const std::string& prefix;
  const SavedValues& saved;
};

// A name that an earlier reply should have saved, and has not.
struct NotSaved {
  std::string name;
};

// Throws NotSaved. `words` gets the values that tell this call's commands from those of others.
HttpRequest request_for(const RequestTemplate& request, const CallValues& values,
                        std::vector<std::string>& words);

// Fills in all that the reply decides of `result`, and saves what the operation asks for.
void read_reply(const HttpOperation& operation, const HttpReply& reply, Complete& result, SavedValues& saved);

// `HTTP 500: ` and the start of the body.
std::string show_reply(const HttpReply& reply);

}  // namespace lockstep::service
