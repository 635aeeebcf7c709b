#pragma once

#include <map>
#include <optional>

#include <boost/core/noncopyable.hpp>

#include "cli/subcommands.hpp"
#include "os/descriptor.hpp"
#include "run/output.hpp"

namespace lockstep::cli {

// The folder of --out, which one process has at a time. The report in it, with the histories and replay files
// that it points to, stays as it is until the next one is whole.
class OutFolder : boost::noncopyable {
 public:
  using Forms = std::map<std::string, std::string>;  // texts by file name

  // Throws InputError if the folder cannot be written, and EnvironmentError if another process has it.
  explicit OutFolder(const std::filesystem::path& folder);
  ~OutFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Takes the histories and replay files: in place, or to one side if there is a report to protect.
  run::Output& files();
  // Where they are until `commit`.
  [[nodiscard]] const std::filesystem::path& files_path() const { return files_ ? files_->folder() : path_; }
  // Puts the files and these forms in place together. Throws EnvironmentError.
  void commit(const Forms& forms);

 private:
  std::filesystem::path path_;
  Descriptor lock_;
  std::optional<run::Output> files_;
};

Flag out_flag();
std::filesystem::path out_path(const Flags& flags);

// For a command that ended without a report: a line on the older one that its folder holds, if any. It reads
// the bare words, since they may be what was wrong.
std::string earlier_report_notice(const Arguments& command);

}  // namespace lockstep::cli
