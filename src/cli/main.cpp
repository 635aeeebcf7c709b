#include <array>
#include <csignal>
#include <cstdio>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "cli/out_folder.hpp"
#include "cli/secrets.hpp"
#include "cli/verbs.hpp"
#include "report/columns.hpp"

namespace lockstep {
namespace {

struct Verb {
  std::string_view name;
  std::string_view summary;
  Exit (*perform)(const Arguments&);
};

constexpr std::array verbs = {
    Verb{"run", "Run scenarios against a private Redis server, and judge them", run_verb},
    Verb{"compare", "Set recipes side by side: what each survives, and how fast it is", compare_verb},
    Verb{"replay", "Run a saved failure again, as it was or against mended code", replay_verb},
    Verb{"check", "Judge a saved history, lockstep's or Jepsen's", check_verb},
    Verb{"merge", "Join the shards of a run into its one report and verdict", merge_verb},
    Verb{"report", "Draw a report's other forms again from its report.json", report_verb},
    Verb{"list", "Show the built-in recipes, faults, checks and scenarios", list_verb},
    Verb{"init", "Write a starter scenario, a recipe and a CI job", init_verb},
};

std::string usage() {
  std::vector<std::vector<Cell>> rows;
  rows.reserve(verbs.size());
  for (const Verb& verb : verbs) rows.push_back({{std::string(verb.name)}, {std::string(verb.summary)}});
  return "lockstep tests code that coordinates through Redis.\n\nUsage: lockstep VERB [ARGUMENT...]\n\n" +
         in_columns(rows, 2, Pen(false)) +
         "\n`lockstep VERB --help` shows a verb's flags. To see it at work: lockstep run demo\n"
         "Exit status: 0 pass, 1 violation, 2 bad usage or input, 3 inconclusive, 4 environment or internal "
         "error.\n";
}

Exit dispatch(const Arguments& arguments) {
  if (arguments.empty()) {
    std::fputs(usage().c_str(), stderr);
    return Exit::bad_input;
  }
  const std::string& name = arguments.front();
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    std::fputs(name == "--version" ? "lockstep " LOCKSTEP_VERSION "\n" : usage().c_str(), stdout);
    return Exit::pass;
  }
  std::vector<std::string> names;
  for (const Verb& verb : verbs) {
    if (verb.name == name) return verb.perform({arguments.begin() + 1, arguments.end()});
    names.emplace_back(verb.name);
  }
  throw InputError(fmt::format("unknown verb \"{}\"{}", name, suggestion(name, names)));
}

int complain(std::string_view message, int status) {
  std::fputs(("lockstep: " + printable(without_secrets(std::string(message)), true) + "\n").c_str(), stderr);
  return status;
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
}  // namespace lockstep

int main(int count, char** words) {
  using namespace lockstep;
  // A closed pipe or socket must not end the run before it has cleaned up and written its report.
  std::signal(SIGPIPE, SIG_IGN);
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  open_missing_streams();
  catch_interrupts();
  const Arguments arguments(words + 1, words + count);
  const auto give_up = [&](const std::string& message, int status) {
    const std::string notice = earlier_report_notice(arguments);
    return complain(notice.empty() ? message : message + "\nlockstep: " + notice, status);
  };
  try {
    return status_of(dispatch(take_secrets({words + 1, words + count})));
  } catch (const Interrupted& error) {
    return give_up(error.what(), 128 + interrupt_signal());
  } catch (const InputError& error) {
    return give_up(error.what(), static_cast<int>(Exit::bad_input));
  } catch (const EnvironmentError& error) {
    return give_up(error.what(), static_cast<int>(Exit::environment));
  } catch (const std::exception& error) {
    return give_up(std::string("internal error: ") + error.what(), static_cast<int>(Exit::environment));
  }
}
