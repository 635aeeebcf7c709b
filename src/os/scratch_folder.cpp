#include "os/scratch_folder.hpp"

#include <fstream>

#include <fmt/format.h>

#include "base/text.hpp"
#include "os/files.hpp"

namespace lockstep::inline os {
namespace {

std::filesystem::path plain_folder() {
  const std::filesystem::path folder = GuardedProcess::choose_folder();
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("/._-").find(static_cast<char>(letter)) != std::string::npos;
  };
  return std::ranges::all_of(folder.native(), is_plain) ? folder : "/tmp" / folder.filename();
}

template <typename Work>
auto on_scratch_folder(Work work) try {
  return work();
} catch (const std::filesystem::filesystem_error& error) {
  throw EnvironmentError(printable(fmt::format("cannot keep the scratch folder: {}", error.what())));
}

}  // namespace

ScratchFolder::ScratchFolder()
    : path_(plain_folder() / "dir"),
      guard_({.folder = path_.parent_path(), .command = {"/bin/sh", "-c", ":"}}) {
  on_scratch_folder([&] { return std::filesystem::create_directory(path_); });
}

std::uintmax_t ScratchFolder::size() const {
  return on_scratch_folder([&] {
    std::uintmax_t sum = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_))
      sum += is_regular_file(entry.symlink_status()) ? entry.file_size() : 0;
    return sum;
  });
}

void ScratchFolder::save() {
  saved_.clear();
  on_scratch_folder([&] {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      auto& bytes = saved_[entry.path()];
      if (is_regular_file(entry.symlink_status()))
        bytes = read_text_file(entry.path(), entry.file_size() + 1);
    }
  });
}

void ScratchFolder::restore() const {
  namespace fs = std::filesystem;
  on_scratch_folder([&] {
    fs::create_directory(path_);
    const std::vector<fs::path> present(fs::recursive_directory_iterator(path_), {});
    for (const fs::path& entry : present) {
      if (!saved_.contains(entry)) fs::remove_all(entry);
    }
    for (const auto& [file, bytes] : saved_) {
      if (!bytes) continue;
      fs::create_directories(file.parent_path());
      // Writing through a link would change a file elsewhere.
      if (!fs::is_regular_file(fs::symlink_status(file))) fs::remove_all(file);
      const Descriptor out(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
      if (write(out.number(), bytes->data(), bytes->size()) != std::ssize(*bytes))
        throw fs::filesystem_error("write", file, {errno, std::generic_category()});
      fs::resize_file(file, bytes->size());
    }
  });
}

}  // namespace lockstep::inline os
