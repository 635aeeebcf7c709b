#pragma once

#include <cstdint>
#include <string_view>

namespace lockstep::inline check {

// What can have caused an error, as far as its text tells.
enum class ErrorOrigin : std::uint8_t {
  code,          // a mistake in a script, a command or an adapter: no fault causes it
  script_cache,  // the server had forgotten a script
  server_state,  // the server was full, busy, starting, or no longer the primary
  anything,
};

// For an error as the server words it, or as a client library passes it on.
ErrorOrigin origin_of_error(std::string_view text);

// Whether an error reply shows a Lua error that no script raises on purpose.
bool is_lua_mistake(std::string_view reply);

}  // namespace lockstep::inline check
