#include "program/program.hpp"

#include <cstdlib>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace lockstep::testing {
namespace {

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// scripts/sanitize names a build whose program takes the place of the one beside the tests.
std::filesystem::path program() {
  const char* sanitized = std::getenv("LOCKSTEP_SANITIZED");
  return (sanitized != nullptr ? sanitized : installation_root()) / "bin" / "lockstep";
}

}  // namespace

pid_t ProgramTest::start(const Words& arguments, const Words& environment) {
  Words command = {"env", "-u", "GITHUB_STEP_SUMMARY"};
  command.insert(command.end(), environment.begin(), environment.end());
  command.push_back(program());
  command.insert(command.end(), arguments.begin(), arguments.end());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder().c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, ".stdout", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, ".stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  pid_t process = 0;
  const int error = posix_spawnp(&process, "env", &actions, nullptr, pointers_to(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting lockstep");
  return process;
}

Ran ProgramTest::finish(pid_t process) {
  int status = 0;
  waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".stdout"), read(".stderr")};
}

void ProgramTest::write(const std::string& path, std::string_view content) const {
  std::filesystem::create_directories((folder() / path).parent_path());
  write_file(folder() / path, content);
}

std::string ProgramTest::read(const std::string& path) const {
  return read_text_file(folder() / path, SIZE_MAX);
}

nlohmann::json ProgramTest::report(const std::string& out) const {
  return nlohmann::json::parse(read(out + "/report.json"));
}

}  // namespace lockstep::testing
