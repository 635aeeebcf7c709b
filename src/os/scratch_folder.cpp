#include "os/scratch_folder.hpp"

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

void rewrite(const std::filesystem::path& file, const std::string& bytes) {
  const Descriptor out(open(file.c_str(), O_WRONLY | O_CLOEXEC));
  // Nobody can have changed one that is read-only.
  if (!out && errno == EACCES) return;
  if (write(out.number(), bytes.data(), bytes.size()) != std::ssize(bytes) ||
      ftruncate(out.number(), std::ssize(bytes)) != 0)
    throw std::filesystem::filesystem_error("write", file, {errno, std::generic_category()});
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
  namespace fs = std::filesystem;
  on_scratch_folder([&] {
    for (const auto& entry : fs::recursive_directory_iterator(path_)) {
      Saved& saved = saved_[entry.path()];
      if (is_directory(entry.symlink_status())) continue;
      saved.link = path_.parent_path() / std::to_string(saved_.size());
      fs::create_hard_link(entry.path(), saved.link);
      if (is_regular_file(entry.symlink_status()))
        saved.bytes = read_text_file(entry.path(), entry.file_size() + 1);
    }
  });
}

void ScratchFolder::restore() const {
  namespace fs = std::filesystem;
  on_scratch_folder([&] {
    fs::create_directory(path_);
    const std::vector<fs::path> present(fs::recursive_directory_iterator(path_), {});
    for (const fs::path& entry : present) {
      const auto saved = saved_.find(entry);
      const bool stays =
          saved != saved_.end() && saved->second.link.empty() && is_directory(fs::symlink_status(entry));
      if (!stays) fs::remove_all(entry);
    }
    for (const auto& [entry, saved] : saved_) {
      if (saved.link.empty()) fs::create_directory(entry);
      if (!saved.link.empty()) fs::create_hard_link(saved.link, entry);
      if (saved.bytes) rewrite(entry, *saved.bytes);
    }
  });
}

}  // namespace lockstep::inline os
