#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <zstd.h>

namespace lockstep {

inline constexpr std::size_t longest_history_line = std::size_t{64} << 20U;

// What is wrong with a line of a history. HistoryReader adds the file and the line's number.
class BadLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct StreamCloser {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  void operator()(ZSTD_CCtx* context) const { ZSTD_freeCCtx(context); }
  void operator()(ZSTD_DCtx* context) const { ZSTD_freeDCtx(context); }
};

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
  std::unique_ptr<std::FILE, StreamCloser> file_;
  std::unique_ptr<ZSTD_CCtx, StreamCloser> zstd_;
  std::string plain_;
  std::string packed_;
  std::uintmax_t written_ = 0;
};

// The lines of a file or a pipe, unpacked if it opens as zstd does.
class LineSource {
 public:
  // Throws InputError.
  explicit LineSource(const std::filesystem::path& path);

  // Valid until the next call. Throws BadLine.
  std::optional<std::string_view> next();

 private:
  bool read_block();
  bool append_text();

  std::unique_ptr<std::FILE, StreamCloser> file_;
  std::unique_ptr<ZSTD_DCtx, StreamCloser> zstd_;
  bool inside_frame_ = false;
  std::string block_;
  ZSTD_inBuffer input_{};
  std::string text_;
  std::size_t line_start_ = 0;
};

}  // namespace lockstep
