#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "cli/starter_files.hpp"
#include "cli/subcommands.hpp"
#include "os/files.hpp"

namespace lockstep::cli {
namespace {

using starter::Language;

namespace fs = std::filesystem;
using starter::Choice;
using starter::Ci;
using starter::File;

Language language_named(const std::string& name) {
  const std::vector<std::string> names = all_names<Language>();
  if (const auto language = named_as_typed<Language>(name)) return *language;
  // Elsewhere --adapter takes a command, so the nearest name would not be help enough.
  throw InputError(
      fmt::format("--adapter: unknown language \"{}\"; init writes adapters for {}", name, listed(names)));
}

Choice choice_of(const Flags& flags) {
  const Arguments& operands = flags.operands();
  if (operands.size() > 1)
    throw InputError(
        fmt::format("init takes one workload, but got {}; a folder goes after --dir", listed(operands)));
  Choice choice;
  const std::string typed = operands.empty() ? "lock" : operands.front();
  const std::vector<std::string> starters = starter::starters();
  choice.workload = name_meant(typed, starters);
  if (!contains(starters, choice.workload))
    throw InputError(fmt::format("unknown workload \"{}\"{}", typed, suggestion(typed, starters)));
  choice.service = flags.has("service");
  if (choice.service && flags.has("adapter"))
    throw InputError("give --service or --adapter, not both: a service is tested over HTTP, with no adapter");
  if (const auto language = flags.value("adapter")) choice.language = language_named(*language);
  choice.ci = choice_named<Ci>(flags.value("ci").value_or("github"), "--ci: unknown value");
  choice.root = flags.value("dir").value_or("");
  return choice;
}

// A link that leads nowhere is somebody's too.
bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void refuse_to_overwrite(const std::vector<File>& files) {
  std::vector<std::string> taken;
  for (const File& file : files) {
    if (is_taken(file.path)) taken.push_back(file.path);
  }
  if (taken.empty()) return;
  const bool job_alone = taken.size() == 1 && taken.front().ends_with(".yml");
  throw InputError(fmt::format("{} already {}, so nothing was written; {}", listed(taken),
                               taken.size() == 1 ? "exists" : "exist",
                               job_alone ? "to keep that job and add a scenario, give --ci none"
                                         : "choose another workload or --dir"));
}

// Notes what it makes, each folder before what is in it.
void create(const File& file, std::vector<fs::path>& made) {
  fs::path folder;
  for (const fs::path& part : file.path.parent_path()) {
    folder /= part;
    std::error_code error;
    if (fs::create_directory(folder, error)) made.push_back(folder);
    if (error)
      throw EnvironmentError(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
  }
  // A path such as "new/.." shows what is there only once its folders have been made.
  if (is_taken(file.path)) throw EnvironmentError(file.path.string() + " already exists");
  write_file(file.path, file.content);
  made.push_back(file.path);
}

void create_all_or_none(const std::vector<File>& files) {
  std::vector<fs::path> made;
  try {
    for (const File& file : files) create(file, made);
  } catch (const EnvironmentError& error) {
    std::error_code ignored;
    for (; !made.empty(); made.pop_back()) fs::remove(made.back(), ignored);
    throw InputError(fmt::format("{}; nothing was written", error.what()));
  }
}

std::vector<std::string> steps_for_service(const Choice& choice, const std::vector<File>& files) {
  std::vector<std::string> steps = {fmt::format(
      "In {}, put in the command that starts your service, and its requests.", files.at(0).path.string())};
  if (files.size() > 1 && files.at(1).purpose == starter::invariant_purpose) {
    steps.push_back(fmt::format("In {}, read your own database. Until then, the run cannot pass.",
                                files.at(1).path.string()));
  }
  steps.push_back("Run it:  lockstep run " + path_as_word(files.at(0).path));
  steps.push_back(choice.ci == Ci::none
                      ? "In CI, install what your service needs and build it before the run."
                      : fmt::format("In {}, install what your service needs, at the comment that says so.",
                                    files.back().path.string()));
  return steps;
}

std::vector<std::string> steps_for_code(const Choice& choice, const std::vector<File>& files) {
  std::vector<std::string> steps;
  if (choice.language) {
    steps.push_back(fmt::format("Build it:     (cd {} && {})",
                                path_as_word(choice.root / starter::tests_folder),
                                starter::build_command(*choice.language)));
  }
  steps.push_back("See it pass:  lockstep run " + path_as_word(files.at(0).path));
  const bool compiled = choice.language == Language::java || choice.language == Language::go;
  steps.push_back(
      fmt::format("{} {}, and {} it again.",
                  choice.language ? "Call your own code from" : "Put your own commands and scripts in",
                  files.at(1).path.string(), compiled ? "build and run" : "run"));
  return steps;
}

std::string next_steps(const Choice& choice, const std::vector<File>& files) {
  std::vector<std::string> steps =
      choice.service ? steps_for_service(choice, files) : steps_for_code(choice, files);
  if (choice.ci != Ci::none) {
    steps.push_back(fmt::format(
        "Set the {} variable LOCKSTEP_ARCHIVE_URL (a .tar.gz of lockstep). Or set\n"
        "     LOCKSTEP_GIT_URL (where to clone lockstep from) and LOCKSTEP_REF (the commit or tag to build).",
        choice.ci == Ci::github ? "repository" : "CI/CD"));
  } else if (choice.language) {
    steps.push_back(
        fmt::format("In CI, set {} up and do step 1 before the run, unless your job does so already.",
                    name_of(*choice.language)));
  }
  if (choice.ci == Ci::gitlab) {
    steps.push_back(fmt::format("Add to .gitlab-ci.yml:\n       include:\n         - local: {}",
                                starter::job_files.at(number(choice.ci))));
    steps.emplace_back("For a nightly run with a new seed, add a pipeline schedule.");
  }
  std::string text = "\nNext:\n";
  for (std::size_t i = 0; i < steps.size(); ++i) text += fmt::format("  {}. {}\n", i + 1, steps[i]);
  return text;
}

Exit perform_init(const Flags& flags) {
  const Choice choice = choice_of(flags);
  std::vector<File> files;
  std::string account;
  for (const File& file : starter::files_for(choice)) {
    const bool kept = file.shared && is_taken(file.path);
    account += fmt::format("{} {}: {}\n", kept ? "Kept your" : "Wrote", file.path.string(), file.purpose);
    if (!kept) files.push_back(file);
  }
  refuse_to_overwrite(files);
  create_all_or_none(files);
  print(printable(account + next_steps(choice, files), true));
  return Exit::pass;
}

// Help works without the built-in files.
std::string starter_operand() try {
  return "[" + joined(starter::starters(), "|") + "]";
} catch (const EnvironmentError&) {
  return "[STARTER]";
}

}  // namespace

Subcommand init_command() {
  return {
      .name = "init",
      .summary = "Write a starter scenario, a recipe or an adapter, and a CI job",
      .operands = starter_operand(),
      .description =
          R"(Writes a starter scenario, a commented recipe and a CI job, which pass as they are. With --adapter, the
code under test is a program in your language, and the job builds it. With --service, it is your HTTP
service, whose command and requests you then put in the scenario. The workload is lock unless you name
another. It overwrites nothing: if the scenario, its code or the job exists, it writes no file.)",
      .examples = {{"A lock, and a GitHub workflow", "init"},
                   {"A second workload for the same job", "init limiter --ci none"},
                   {"A gate on your own Python code", "init stock --adapter python --dir app"},
                   {"A gate on your HTTP service", "init stock --service --dir checkout"},
                   {"For GitLab, in another repository", "init stock --ci gitlab --dir shop"}},
      .flags = {{"adapter", "node|python|java|go", "write an adapter in this language, in place of a recipe"},
                {"service", "", "write a scenario for an HTTP service, in place of a recipe"},
                {"ci", "github|gitlab|none", "whose job to write (default: github)"},
                {"dir", "DIR", "the root of your repository (default: the working directory)"}},
      .perform = perform_init};
}

}  // namespace lockstep::cli
