#include <fmt/format.h>

#include "cli/help.hpp"

namespace lockstep {
namespace {

constexpr std::string_view opening = R"(.TH LOCKSTEP 1 "" "lockstep )" LOCKSTEP_VERSION R"(" "User Commands"
.nh
.ad l
.SH NAME
lockstep \- test code that coordinates through Redis
.SH SYNOPSIS
.B lockstep
.IR VERB " [" ARGUMENT ...]
.br
.B lockstep \-\-help
|
.B \-\-version
.SH DESCRIPTION
Clients contend for locks, stock, rate limits, registers or queues on a real Redis server while faults strike,
and checks judge the recorded history.
The code under test is a recipe in Lua, or a library in any language behind an adapter.
In the mode
.B sim
the server runs on a virtual clock, and a seed always gives the same history.
In
.B live
it runs in real time.
.SH VERBS
)";

constexpr std::string_view closing = R"(.SH EXIT STATUS
.TP
.B 0
Pass.
.TP
.B 1
A violation, or a failed gate.
.TP
.B 2
Bad usage or input.
.TP
.B 3
Inconclusive: the run proved nothing.
.TP
.B 4
A problem of the machine, of the installation, or of lockstep.
.TP
.BI 128+ n
Ended by signal
.IR n .
.SH ENVIRONMENT
.TP
.B LOCKSTEP_REDIS_PASSWORD
The password for
.BR \-\-redis ,
if its URL has none.
.TP
.B TMPDIR
Where private servers keep their sockets and files.
.TP
.B NO_COLOR
Turns colour off.
.TP
.B CI
Turns the progress line off.
.TP
.B GITHUB_STEP_SUMMARY
A file to which summary.md is appended.
.TP
.BR CI_NODE_INDEX ", " JOB_COMPLETION_INDEX ", " CIRCLE_NODE_INDEX ", " BUILDKITE_PARALLEL_JOB
The shard's number, for
.BR "\-\-shard auto/N" .
.SH FILES
.TP
.I lockstep\-out/
Receives report.html, report.json, junit.xml, summary.md, the histories and the replay files.
.TP
.I PREFIX/share/lockstep/
The manual in docs/, the shims in adapters/, and the built\-in recipes, scenarios and fault profiles.
PREFIX is the folder above the program's bin/.
.SH SEE ALSO
.BR redis\-server (1)
)";

// Lines of roff that show the text as it is, with what stands in `backticks` in bold.
std::string roff(std::string_view text) {
  std::string result = "\\&";
  bool bold = false;
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        result += "\\e";
        break;
      case '-':
        result += "\\-";
        break;
      case '\n':
        result += "\n\\&";
        break;
      case '`':
        bold = !bold;
        result += bold ? "\\fB" : "\\fR";
        break;
      default:
        result += letter;
    }
  }
  return result + "\n";
}

std::string section_of(const Verb& verb) {
  std::string text = ".SS\n" + roff(synopsis_of(verb)) + roff(verb.description);
  for (const Flag& flag : verb.flags) {
    text += ".TP\n" + roff(fmt::format("`--{}`{}{}", flag.name, flag.value.empty() ? "" : " ", flag.value)) +
            roff(flag.help);
  }
  text += ".PP\nExamples:\n.RS 4\n.nf\n";
  for (const Example& example : verb.examples)
    text += roff(fmt::format("# {}\n`lockstep {}`", example.purpose, example.arguments));
  return text + ".fi\n.RE\n";
}

}  // namespace

std::string man_page() {
  std::string page(opening);
  for (const Verb& verb : all_verbs()) page += section_of(verb);
  return page.append(closing);
}

}  // namespace lockstep
