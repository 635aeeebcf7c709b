#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "cli/out_folder.hpp"
#include "cli/secrets.hpp"
#include "cli/subcommands.hpp"
#include "os/interrupt.hpp"
#include "os/sudden_exit.hpp"

namespace lockstep::cli {
namespace {

Exit answer(std::string_view text) {
  print(text);
  return Exit::pass;
}

Exit perform(const Subcommand& subcommand, const Arguments& arguments) {
  const Flags flags(arguments, subcommand);
  return flags.has("help") ? answer(help_of(subcommand)) : subcommand.perform(flags);
}

Exit dispatch(const Arguments& arguments) {
  if (arguments.empty()) {
    std::fputs(overview().c_str(), stderr);
    return Exit::bad_input;
  }
  const std::string& first = arguments.front();
  const Arguments rest(arguments.begin() + 1, arguments.end());
  if (first == "--version") return answer("lockstep " LOCKSTEP_VERSION "\n");
  if (first == "--complete") return answer(completions(rest));
  if (first != "--help" && first != "-h" && first != "help") return perform(subcommand_named(first), rest);
  try {
    return perform(subcommand_named("help"), rest);
  } catch (const InputError& error) {
    // Asking for help never fails.
    std::fputs(("lockstep: " + printable(without_secrets(error.what())) + "\n").c_str(), stderr);
    return answer(overview());
  }
}

int complain(std::string_view message, int status) {
  std::fputs(("lockstep: " + printable(without_secrets(std::string(message)), true) + "\n").c_str(), stderr);
  return status;
}

struct Failure {
  std::string message;
  int status = static_cast<int>(Exit::environment);
};

// What the exception being handled means to the user. Lack of memory ends the process here, since telling it
// in the usual way takes memory.
Failure current_failure() {
  try {
    throw;
  } catch (const Interrupted& error) {
    return {error.what(), 128 + interrupt_signal()};
  } catch (const InputError& error) {
    return {error.what(), static_cast<int>(Exit::bad_input)};
  } catch (const EnvironmentError& error) {
    return {error.what()};
  } catch (const std::bad_alloc&) {
    exit_for_lack_of_memory();
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const std::system_error*>(&error);
    if (refusal != nullptr && refusal->code() == std::errc::resource_unavailable_try_again) {
      return {
          "cannot start a thread; raise the limit on processes (`ulimit -u`) or on memory (`ulimit -v`), "
          "or lower --jobs"};
    }
    return {std::string("internal error: ") + error.what()};
  }
}

// For an exception that leaves a thread or a destructor. An abort would pass for a signal from outside.
void give_up_suddenly() {
  if (!std::current_exception()) std::abort();
  const auto [message, status] = current_failure();
  exit_suddenly(printable(without_secrets(message), true), status);
}

// Or a socket or a history would get the number of a closed stream, and with it what we print.
void open_missing_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

// A reader that has gone, as `head` does, has had all that it wanted.
bool output_was_lost() {
  std::fflush(stdout);
  struct stat output{};
  return std::ferror(stdout) != 0 && fstat(STDOUT_FILENO, &output) == 0 && !S_ISFIFO(output.st_mode) &&
         !S_ISSOCK(output.st_mode);
}

int status_of(Exit exit) {
  if (interrupt_signal() != 0) return 128 + interrupt_signal();
  if (!output_was_lost()) return static_cast<int>(exit);
  return complain("cannot write the standard output; is its disk full?",
                  static_cast<int>(exit == Exit::pass ? Exit::environment : exit));
}

}  // namespace
}  // namespace lockstep::cli

int main(int count, char** words) {
  using namespace lockstep;
  using namespace lockstep::cli;
  // A closed pipe or socket must not end the run before it has cleaned up and written its report.
  std::signal(SIGPIPE, SIG_IGN);
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  open_missing_streams();
  catch_interrupts();
  std::set_terminate(give_up_suddenly);
  const Arguments arguments = take_secrets({words + 1, words + count});
  set_last_words(printable(without_secrets(earlier_report_notice(arguments))));
  try {
    return status_of(dispatch(arguments));
  } catch (const std::exception&) {
    const auto [message, status] = current_failure();
    const std::string notice = earlier_report_notice(arguments);
    return complain(notice.empty() ? message : message + "\nlockstep: " + notice, status);
  }
}
