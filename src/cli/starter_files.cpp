#include "cli/starter_files.hpp"

#include <cctype>
#include <sstream>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "scenario/library.hpp"

namespace lockstep::cli::starter {
namespace {

namespace fs = std::filesystem;

// Paths are relative to the tests' folder, which templates/adapters/LANGUAGE/ mirrors. In `adapter` and
// `command`, {kebab}, {snake} and {camel} stand for the workload: joint-lock, joint_lock and JointLock.
struct Kit {
  std::string_view adapter;
  std::string_view command;
  std::string_view shim;  // It comes from the same place in adapters/LANGUAGE/.
  std::string_view connect;
  std::vector<std::string_view> dependencies;
  std::string_view build;
  // Each is Debian 12, for which lockstep's archive is built.
  std::string_view image = "debian:12";
  std::string_view packages;
};

Kit kit_for(Language language) {
  switch (language) {
    case Language::node:
      return {.adapter = "{kebab}.js",
              .command = "node {kebab}.js",
              .shim = "lockstep.js",
              .connect = "connect.js",
              .dependencies = {"package.json"},
              .build = "npm install",
              .image = "node:20-bookworm",
              .packages = ""};
    case Language::python:
      // A queue.py would hide the standard library's.
      return {.adapter = "{snake}_adapter.py",
              .command = ".venv/bin/python {snake}_adapter.py",
              .shim = "lockstep.py",
              .connect = "connect.py",
              .dependencies = {"requirements.txt"},
              .build = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
              .packages = " python3-venv"};
    case Language::java:
      return {.adapter = "src/main/java/gate/{camel}Adapter.java",
              .command =
                  "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xmx256m "
                  "-cp 'target/classes:target/dependency/*' gate.{camel}Adapter",
              .shim = "src/main/java/lockstep/Lockstep.java",
              .connect = "src/main/java/gate/Connect.java",
              .dependencies = {"pom.xml"},
              .build = "mvn --batch-mode --quiet compile dependency:copy-dependencies",
              .packages = " default-jdk-headless maven"};
    case Language::go:
      break;
  }
  // In a job's container, Git refuses to describe a checkout that another user owns.
  return {.adapter = "{kebab}/main.go",
          .command = "bin/{kebab}",
          .shim = "lockstep/lockstep.go",
          .connect = "connect/connect.go",
          .dependencies = {"go.mod", "go.sum"},
          .build = R"sh(go build -buildvcs=false -overlay "$(lockstep go-overlay)" -o bin/ ./...)sh",
          .image = "golang:1.26-bookworm",
          .packages = ""};
}

std::string with_workload(std::string_view pattern, std::string_view workload) {
  std::string snake;
  std::string camel;
  bool begins_word = true;
  for (const char letter : workload) {
    snake += letter == '-' ? '_' : letter;
    if (letter != '-') camel += begins_word ? static_cast<char>(std::toupper(letter)) : letter;
    begins_word = letter == '-';
  }
  return fmt::format(fmt::runtime(pattern), fmt::arg("kebab", workload), fmt::arg("snake", snake),
                     fmt::arg("camel", camel));
}

// The built-in scenario of that name, from its `workload` line on, turned to the user's code.
File scenario_for(const Choice& choice, std::string_view code, std::string_view recipe) {
  std::string text = fmt::format(
      "# What {} must withstand. lockstep's docs/scenarios.md has every key.\n"
      "# `lockstep list` shows the faults and the checks.\n",
      code);
  std::istringstream lines(read_built_in(fmt::format("scenarios/{}.toml", choice.workload)));
  bool begun = false;
  for (std::string line; std::getline(lines, line);) {
    begun = begun || line.starts_with("workload");
    if (begun) text += (line.starts_with("recipes") ? fmt::format("recipes  = [{}]", recipe) : line) + "\n";
  }
  return {choice.root / tests_folder / (choice.workload + ".toml"), text, "the faults and the checks"};
}

std::vector<File> recipe_files(const Choice& choice) {
  const std::string recipe = choice.workload + ".lua";
  return {scenario_for(choice, recipe, fmt::format("\"./{}\"", recipe)),
          {choice.root / tests_folder / recipe, read_built_in("templates/recipes/" + recipe),
           "the code under test"}};
}

std::vector<File> adapter_files(const Choice& choice, Language language) {
  const Kit kit = kit_for(language);
  const fs::path tests = choice.root / tests_folder;
  const fs::path shims = fs::path("adapters") / name_of(language);
  const fs::path templates = "templates" / shims;
  const std::string adapter = with_workload(kit.adapter, choice.workload);
  const std::string recipe = fmt::format(R"({{ name = "{}", adapter = "{}" }})", choice.workload,
                                         with_workload(kit.command, choice.workload));
  std::vector<File> files = {
      scenario_for(choice, adapter, recipe),
      {tests / adapter, read_built_in(templates / adapter), "the adapter, which calls the code under test"},
      {tests / kit.connect, read_built_in(templates / kit.connect), "the client's settings", true},
      {tests / kit.shim, read_built_in(shims / kit.shim), "the shim, which speaks to lockstep", true}};
  for (const std::string_view name : kit.dependencies)
    files.push_back({tests / name, read_built_in(templates / name), "the libraries", true});
  files.push_back(
      {tests / ".gitignore", read_built_in("templates/adapters/gitignore"), "what not to commit", true});
  return files;
}

std::vector<File> service_files(const Choice& choice) {
  const auto copy = [&](const std::string& name, std::string_view purpose) {
    return File{choice.root / tests_folder / name, read_built_in("templates/services/" + name), purpose};
  };
  std::vector<File> files = {copy(choice.workload + ".toml", "the service, its requests and the faults")};
  const std::string invariant = with_workload("verify_{snake}.py", choice.workload);
  if (contains_text(files.front().content, invariant)) files.push_back(copy(invariant, invariant_purpose));
  return files;
}

// The template is the job for a recipe. An adapter's also sets its language up, and builds before it runs.
// A service's language is unknown, so its job only marks the place.
std::string job_for(const Choice& choice) {
  const Ci ci = choice.ci;
  const std::string path = fmt::format("templates/ci/{}.yml", name_of(ci));
  std::string job = read_built_in(path);
  if (!choice.language && !choice.service) return job;
  const auto place_of = [&](std::string_view text) {
    if (const std::size_t place = job.find(text); place != std::string::npos) return place;
    throw EnvironmentError(fmt::format("{} lacks \"{}\"; build or install lockstep again", path, text));
  };
  const std::string_view run = ci == Ci::github ? "      - run: lockstep run" : "  script:";
  if (choice.service) {
    // For [verify], which a later scenario may bring.
    job.insert(place_of(" redis-server"), " python3");
    job.insert(place_of(run), fmt::format("{}# Install what your service needs, and build it, here.\n",
                                          ci == Ci::github ? "      " : "    "));
    return job;
  }
  const Kit kit = kit_for(*choice.language);
  constexpr std::string_view image = "debian:12";
  job.replace(place_of(image), image.size(), kit.image);
  job.insert(place_of(" redis-server"), kit.packages);
  if (ci == Ci::github) {
    job.insert(place_of(run), fmt::format("      - name: Build the adapters\n        run: cd {} && {}\n",
                                          tests_folder, kit.build));
  } else {
    job.insert(place_of(run), fmt::format("    - (cd {} && {})\n", tests_folder, kit.build));
  }
  return job;
}

}  // namespace

std::vector<std::string> starters() { return each_name(scenario::built_in_starters()); }

std::vector<File> files_for(const Choice& choice) {
  std::vector<File> files = choice.language  ? adapter_files(choice, *choice.language)
                            : choice.service ? service_files(choice)
                                             : recipe_files(choice);
  if (choice.ci != Ci::none)
    files.push_back({choice.root / job_files.at(number(choice.ci)), job_for(choice), "the CI job"});
  return files;
}

std::string_view build_command(Language language) { return kit_for(language).build; }

}  // namespace lockstep::cli::starter
