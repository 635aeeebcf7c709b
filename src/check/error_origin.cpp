#include "check/error_origin.hpp"

#include "base/names.hpp"
#include "base/text.hpp"

namespace lockstep::inline check {
namespace {

// Some libraries drop an error's code, so the words after it are listed too.
constexpr auto of_script_cache = name_list("NOSCRIPT", "No matching script");
constexpr auto of_server_state =
    name_list("OOM ", "used memory > ", "BUSY ", "busy running a script", "Script killed", "LOADING",
              "loading the dataset", "READONLY", "read only replica", "MASTERDOWN", "NOREPLICAS",
              "CLUSTERDOWN", "TRYAGAIN", "non local key");
// Data that a fault may have taken, whether a script or a client asks for it.
constexpr auto of_lost_data = name_list("NOGROUP", "no such key");
// A recipe's errors have " (at FILE:LINE)" in place of the server's name for the script.
constexpr auto of_scripts = name_list("user_script", "user_function", " (at ");
constexpr auto of_commands =
    name_list("WRONGTYPE", "wrong kind of value", "unknown command", "wrong number of arguments",
              "syntax error", "not an integer", "not a valid float", "invalid expire time");
// Of Python, JavaScript, Ruby, Java and Go.
constexpr auto of_languages = name_list(
    "NameError", "UnboundLocalError", "TypeError", "AttributeError", "KeyError", "IndexError",
    "ZeroDivisionError", "ImportError", "ModuleNotFoundError", "SyntaxError", "ReferenceError", "RangeError",
    "NoMethodError", "NullPointerException", "ClassCastException", "OutOfBoundsException",
    "NumberFormatException", "ArithmeticException", "runtime error: ", "interface conversion: ");

}  // namespace

ErrorOrigin origin_of_error(std::string_view text) {
  if (contains_any(text, of_script_cache)) return ErrorOrigin::script_cache;
  if (contains_any(text, of_server_state)) return ErrorOrigin::server_state;
  if (contains_any(text, of_lost_data)) return ErrorOrigin::anything;
  const bool own =
      contains_any(text, of_scripts) || contains_any(text, of_commands) || contains_any(text, of_languages);
  return own ? ErrorOrigin::code : ErrorOrigin::anything;
}

bool is_lua_mistake(std::string_view reply) {
  return contains_any(reply, name_list("user_script", "user_function")) &&
         contains_any(reply,
                      name_list("attempt to ", "Script attempted to access nonexistent", "bad argument #",
                                "must be strings or integers", "Wrong number of args"));
}

}  // namespace lockstep::inline check
