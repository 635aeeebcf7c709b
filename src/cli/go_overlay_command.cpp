
#include <fmt/format.h>

#include "base/errors.hpp"
#include "cli/subcommands.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace lockstep::cli {
namespace {

Exit perform_go_overlay(const Flags& flags) {
  if (!flags.operands().empty()) throw InputError("go-overlay takes no operands; it uses the go on the PATH");
  const std::string program = built_in_root() / "adapters/go/overlay/main.go";
  // Or a cross build would make a tool that cannot run here.
  unsetenv("GOOS");
  unsetenv("GOARCH");
  execlp("go", "go", "run", program.c_str(), nullptr);
  throw EnvironmentError(fmt::format("cannot run go: {}; put the Go toolchain on the PATH", error_text()));
}

}  // namespace

Subcommand go_overlay_command() {
  return {
      .name = "go-overlay",
      .summary = "Print the build overlay that lets a Go adapter run in sim",
      .description =
          R"text(Makes a build overlay from the installed Go toolchain, and prints its path. An adapter that is built with
go build -overlay "$(lockstep go-overlay)" can run in sim, and is otherwise an ordinary program.)text",
      .examples = {{"For go build -overlay", "go-overlay"}},
      .perform = perform_go_overlay};
}

}  // namespace lockstep::cli
