#include "cli/out_folder.hpp"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>
#include <sys/file.h>

#include "base/errors.hpp"
#include "os/files.hpp"

namespace lockstep::cli {
namespace fs = std::filesystem;
namespace {

constexpr const char* default_folder = "lockstep-out";
constexpr const char* report_name = "report.json";
// A run's files wait here, where they also stay for a look if it dies.
constexpr const char* unfinished_name = "lockstep-unfinished";
// The new report is gathered under the first name. The rename to the second decides that it replaces the old.
constexpr const char* draft_name = ".lockstep-draft";
constexpr const char* whole_name = ".lockstep-whole";

class SignalsHeld : boost::noncopyable {
 public:
  SignalsHeld() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

[[noreturn]] void refuse(const fs::path& path, const std::error_code& cause) {
  throw EnvironmentError(fmt::format("cannot write {}: {}", path.string(), cause.message()));
}

[[noreturn]] void refuse(const fs::filesystem_error& error) { refuse(error.path1(), error.code()); }

// Relative to the folder, with report.json last.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(files, {}, [](const fs::path& file) {
    return std::tuple(!file.has_parent_path(), file == report_name);
  });
  return files;
}

// What would stop a move must show while the old report is still whole.
void prepare_place(const fs::path& file) {
  fs::create_directories(file.parent_path());
  if (access(file.parent_path().c_str(), W_OK | X_OK) != 0) refuse(file, {errno, std::generic_category()});
  if (fs::is_directory(file)) refuse(file, std::make_error_code(std::errc::is_a_directory));
}

fs::path part_for(const fs::path& place) { return place.string() + part_extension; }

// Puts a file beside its place, so that only a rename is left: histories/ may be a link to a full disk.
void put_beside(const fs::path& file, const fs::path& place) {
  prepare_place(place);
  std::error_code error;
  fs::create_hard_link(file, part_for(place), error);
  if (error) fs::copy_file(file, part_for(place), fs::copy_options::overwrite_existing, error);
  if (error) refuse(place, error);
}

// The old forms go first, so that no instant shows two runs at once. After a SIGKILL in between, the next
// process to take the folder goes on from there.
void move_in_whole(const fs::path& folder) {
  const fs::path whole = folder / whole_name;
  if (!fs::is_directory(fs::symlink_status(whole))) return;
  const SignalsHeld held;
  const std::vector<fs::path> files = files_in(whole);
  for (auto form = files.rbegin(); form != files.rend() && !form->has_parent_path(); ++form)
    fs::remove(folder / *form);
  for (const fs::path& file : files) {
    const fs::path from = file.has_parent_path() ? part_for(folder / file) : whole / file;
    if (fs::exists(from)) fs::rename(from, folder / file);
  }
  fs::remove_all(whole);
}

// What was put aside for a report that never became whole, and what `write_file` leaves when it is killed.
void remove_parts(const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / whole_name, ignored)) return;
  for (const char* name : {"histories", "replays"}) {
    for (const fs::path& file : fs::directory_iterator(folder / name, ignored)) {
      if (file.extension() == part_extension) fs::remove(file, ignored);
    }
  }
}

bool takes_out(const std::string& name) {
  const auto subcommand = std::ranges::find(all_subcommands(), name, &Subcommand::name);
  return subcommand != all_subcommands().end() &&
         std::ranges::count(subcommand->flags, out_flag().name, &Flag::name) > 0;
}

}  // namespace

OutFolder::OutFolder(const fs::path& folder)
    : path_(run::Output(folder).folder()), lock_(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  // The kernel lifts it however we end. A file system without locks has to do without.
  if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw EnvironmentError(
        fmt::format("another lockstep is writing into {}; wait for it to end, or give each its own --out",
                    path_.string()));
  }
  try {
    move_in_whole(path_);
    fs::remove_all(path_ / draft_name);
    remove_parts(path_);
  } catch (const fs::filesystem_error& error) {
    refuse(error);
  }
}

OutFolder::~OutFolder() {
  std::error_code ignored;
  fs::remove_all(path_ / draft_name, ignored);
  remove_parts(path_);
  rmdir((path_ / unfinished_name).c_str());
}

run::Output& OutFolder::files() {
  if (files_) return *files_;
  try {
    // Not sooner: `check` may have been given a history from there.
    fs::remove_all(path_ / unfinished_name);
    return files_.emplace(fs::exists(path_ / report_name) ? path_ / unfinished_name : path_);
  } catch (const fs::filesystem_error& error) {
    refuse(error);
  }
}

void OutFolder::commit(const Forms& forms) {
  const fs::path draft = path_ / draft_name;
  try {
    fs::create_directory(draft);
    for (const auto& [name, text] : forms) {
      prepare_place(path_ / name);
      write_file(draft / name, text);
    }
    if (files_path() != path_) {
      for (const fs::path& file : files_in(files_path())) put_beside(files_path() / file, path_ / file);
      for (const fs::path& part : fs::directory_iterator(files_path()))
        fs::rename(part, draft / part.filename());
    }
    const SignalsHeld held;
    fs::rename(draft, path_ / whole_name);
    move_in_whole(path_);
  } catch (const fs::filesystem_error& error) {
    refuse(error);
  }
}

Flag out_flag() { return {"out", "DIR", fmt::format("where the report goes (default: {})", default_folder)}; }

fs::path out_path(const Flags& flags) { return flags.value("out").value_or(default_folder); }

std::string earlier_report_notice(const Arguments& command) {
  if (command.empty() || !takes_out(command.front())) return "";
  constexpr std::string_view joined_flag = "--out=";
  fs::path folder = default_folder;
  for (std::size_t index = 1; index < command.size(); ++index) {
    if (command[index - 1] == "--out") folder = command[index];
    if (command[index].starts_with(joined_flag)) folder = command[index].substr(joined_flag.size());
  }
  std::error_code ignored;
  if (!fs::exists(folder / report_name, ignored)) return "";
  return fmt::format("no report was written; the one in {} is from an earlier run", folder.string());
}

}  // namespace lockstep::cli
