#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <zstd.h>

#include "history/source.hpp"

namespace lockstep::inline history {

inline constexpr std::size_t longest_history_line = std::size_t{64} << 20U;

// Gathers lines into blocks for a file, with zstd if its name ends in ".zst". Throws EnvironmentError.
// Each block is whole lines and a zstd frame of its own, so a full disk leaves a file that reads to its end.
class LineSink {
 public:
  explicit LineSink(std::filesystem::path path);

  void write(std::string_view line);
  // Does nothing the second time, or after an error.
  void close();

 private:
  void flush();
  void put(std::string_view bytes);
  [[noreturn]] void give_up(std::string_view cause);

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{nullptr, ZSTD_freeCCtx};
  std::string plain_;
  std::string packed_;
  std::uintmax_t written_ = 0;
};

// A line of a TextSource, valid until that is read again.
struct TextLine {
  std::string_view text;
  bool ended = true;  // by a line feed
};

// Throws BadLine.
std::optional<TextLine> take_line(TextSource& source);

}  // namespace lockstep::inline history
