#include <array>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "cli/flags.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace lockstep::cli {
namespace {

constexpr std::string_view go_overlay_description =
    R"text(Makes a build overlay from the installed Go toolchain, and prints its path. An adapter that is built with
go build -overlay "$(lockstep go-overlay)" can run in sim, and is otherwise an ordinary program.)text";

Exit perform_go_overlay(const Flags& flags) {
  if (!flags.operands().empty()) throw InputError("go-overlay takes no operands; it uses the go on the PATH");
  std::string go = "go";
  std::string run = "run";
  std::string program = built_in_root() / "adapters" / "go" / "overlay" / "main.go";
  const std::array<char*, 4> arguments = {go.data(), run.data(), program.data(), nullptr};
  // Or a cross build would make a tool that cannot run here.
  unsetenv("GOOS");
  unsetenv("GOARCH");
  execvp(go.c_str(), arguments.data());
  throw EnvironmentError(fmt::format("cannot run go: {}; put the Go toolchain on the PATH", error_text()));
}

}  // namespace

Subcommand go_overlay_command() {
  return {.name = "go-overlay",
          .summary = "Print the build overlay that lets a Go adapter run in sim",
          .description = go_overlay_description,
          .examples = {{"For go build -overlay", "go-overlay"}},
          .perform = perform_go_overlay};
}

}  // namespace lockstep::cli
