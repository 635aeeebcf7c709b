#pragma once

#include <string>
#include <string_view>

namespace lockstep::inline os {

// A further message for every sudden exit.
void set_last_words(std::string words);

// Ends the process from where nothing can be thrown, and allocates nothing. As after SIGKILL, the reapers
// end the servers and adapters.
[[noreturn]] void exit_suddenly(std::string_view message, int status);
// The text is written as it is.
[[noreturn]] void exit_from_signal_handler(std::string_view text, bool with_last_words, int status);

[[noreturn]] void exit_for_lack_of_memory();

}  // namespace lockstep::inline os
