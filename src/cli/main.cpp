#include <array>
#include <csignal>
#include <cstdio>

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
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

}  // namespace
}  // namespace lockstep

int main(int count, char** words) {
  using namespace lockstep;
  // A closed pipe or socket must not end the run before it has cleaned up and written its report.
  std::signal(SIGPIPE, SIG_IGN);
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  catch_interrupts();
  try {
    const Exit status = dispatch(take_secrets({words + 1, words + count}));
    return interrupt_signal() != 0 ? 128 + interrupt_signal() : static_cast<int>(status);
  } catch (const Interrupted& error) {
    return complain(error.what(), 128 + interrupt_signal());
  } catch (const InputError& error) {
    return complain(error.what(), static_cast<int>(Exit::bad_input));
  } catch (const EnvironmentError& error) {
    return complain(error.what(), static_cast<int>(Exit::environment));
  } catch (const std::exception& error) {
    return complain(std::string("internal error: ") + error.what(), static_cast<int>(Exit::environment));
  }
}
