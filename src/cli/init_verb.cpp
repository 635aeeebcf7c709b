#include <sstream>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "cli/flags.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view init_description =
    R"(Writes a starter scenario, a commented recipe and a CI job, which pass as they are. The workload is
lock unless you name another. If any of the files exists, it writes none.)";

// The jobs in templates/ci/ run this folder.
constexpr std::string_view tests_folder = "lockstep-tests";

constexpr auto starters = name_list("lock", "joint-lock", "stock", "limiter", "register", "queue");

enum class Ci : std::uint8_t { github, gitlab, none };
constexpr auto names_of(Ci) { return name_list("github", "gitlab", "none"); }

// Most projects have a .gitlab-ci.yml already, so GitLab's job is a file to include.
constexpr auto job_files = name_list(".github/workflows/lockstep.yml", ".gitlab/lockstep.yml");

struct File {
  fs::path path;
  std::string content;
  std::string_view purpose;
};

std::string one_of(const std::vector<std::string>& names, const std::string& name,
                   std::string_view complaint) {
  if (std::string meant = name_meant(name, names); contains(names, meant)) return meant;
  throw InputError(fmt::format("{} \"{}\"{}", complaint, name, suggestion(name, names)));
}

std::string built_in(const std::string& relative) {
  try {
    return read_text_file(built_in_root() / relative);
  } catch (const InputError& error) {
    throw EnvironmentError(fmt::format("{}; build or install lockstep again", error.what()));
  }
}

// The built-in scenario of that name, from its `workload` line on, turned to the user's recipe.
std::string scenario_for(std::string_view name) {
  std::string text = fmt::format(
      "# What {0}.lua must withstand. lockstep's docs/scenarios.md has every key.\n"
      "# `lockstep list` shows the faults and the checks.\n",
      name);
  std::istringstream lines(built_in(fmt::format("scenarios/{}.toml", name)));
  bool begun = false;
  for (std::string line; std::getline(lines, line);) {
    begun = begun || line.starts_with("workload");
    if (begun)
      text += (line.starts_with("recipes") ? fmt::format("recipes  = [\"./{}.lua\"]", name) : line) + "\n";
  }
  return text;
}

// The scenario, the recipe, then the job if there is one.
std::vector<File> files_for(std::string_view name, Ci ci, const fs::path& folder) {
  const fs::path tests = folder / tests_folder;
  std::vector<File> files = {
      {tests / fmt::format("{}.toml", name), scenario_for(name), "the faults and the checks"},
      {tests / fmt::format("{}.lua", name), built_in(fmt::format("templates/recipes/{}.lua", name)),
       "the code under test"}};
  if (ci != Ci::none) {
    files.push_back({folder / job_files.at(number(ci)),
                     built_in(fmt::format("templates/ci/{}.yml", name_of(ci))), "the CI job"});
  }
  return files;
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

std::string next_steps(const std::vector<File>& files, Ci ci) {
  std::string text;
  for (const File& file : files) text += fmt::format("Wrote {}: {}\n", file.path.string(), file.purpose);
  const std::string scenario = files.at(0).path;
  text += fmt::format(
      "\nNext:\n  1. See it pass:  lockstep run {}\n  2. Put your own commands and scripts in {}, and run it "
      "again.\n",
      shell_word(scenario.starts_with('-') ? "./" + scenario : scenario), files.at(1).path.string());
  if (ci != Ci::none) {
    text += fmt::format(
        "  3. Set the {} variable LOCKSTEP_ARCHIVE_URL (a .tar.gz of lockstep). Or set\n"
        "     LOCKSTEP_GIT_URL (where to clone lockstep from) and LOCKSTEP_REF (the commit or tag to "
        "build).\n",
        ci == Ci::github ? "repository" : "CI/CD");
  }
  if (ci == Ci::gitlab)
    text += fmt::format(
        "  4. Add to .gitlab-ci.yml:\n       include:\n         - local: {}\n"
        "  5. For a nightly run with a new seed, add a pipeline schedule.\n",
        job_files.at(number(ci)));
  return text;
}

Exit perform_init(const Flags& flags) {
  const Arguments& operands = flags.operands();
  if (operands.size() > 1)
    throw InputError(
        fmt::format("init takes one workload, but got {}; a folder goes after --dir", listed(operands)));
  const std::string starter = one_of({starters.begin(), starters.end()},
                                     operands.empty() ? "lock" : operands.front(), "unknown workload");
  const Ci ci =
      named<Ci>(one_of(all_names<Ci>(), flags.value("ci").value_or("github"), "--ci: unknown value")).value();

  const std::vector<File> files = files_for(starter, ci, flags.value("dir").value_or(""));
  refuse_to_overwrite(files);
  create_all_or_none(files);
  print(printable(next_steps(files, ci), true));
  return Exit::pass;
}

}  // namespace

Verb init_verb() {
  return {.name = "init",
          .summary = "Write a starter scenario, a recipe and a CI job",
          .operands = "[" + joined({starters.begin(), starters.end()}, "|") + "]",
          .description = init_description,
          .examples = {{"A lock, and a GitHub workflow", "init"},
                       {"A second workload for the same job", "init limiter --ci none"},
                       {"For GitLab, in another repository", "init stock --ci gitlab --dir shop"}},
          .flags = {{"ci", "github|gitlab|none", "whose job to write (default: github)"},
                    {"dir", "DIR", "the root of your repository (default: the working directory)"}},
          .perform = perform_init};
}

}  // namespace lockstep
