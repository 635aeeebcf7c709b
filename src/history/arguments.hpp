#pragma once

#include "history/event.hpp"

namespace lockstep::inline history {

// Call::arguments as an object of the caller's JSON type, which is empty if the call has none.
template <typename Json>
Json arguments_of(const Call& call) {
  return call.arguments.text.starts_with('{') ? Json::parse(call.arguments.text) : Json::object();
}

}  // namespace lockstep::inline history
