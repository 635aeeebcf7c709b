#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lockstep::inline history {

// What is wrong with a line of a history. Its reader adds the file and the line's number.
class BadLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// zstd data may unpack to this many bytes, and beyond that to so many times its own size.
inline constexpr std::int64_t unpacked_freely = std::int64_t{256} << 20U;
inline constexpr std::int64_t highest_packing = 1000;

// The text of a file or a pipe, a piece at a time: unpacked if it opens as zstd does, and without a
// byte-order mark.
class TextSource {
 public:
  // "-" is the standard input. Throws InputError.
  explicit TextSource(const std::filesystem::path& path);
  TextSource(std::string name, std::string bytes);
  TextSource(TextSource&&) noexcept;
  ~TextSource();

  [[nodiscard]] const std::string& name() const { return name_; }
  // What has been read and not consumed. Valid until more().
  [[nodiscard]] std::string_view text() const { return std::string_view(text_).substr(consumed_); }
  void consume(std::size_t bytes) { consumed_ += bytes; }
  // Lengthens the text, at most to about twice its size. False at the end. Throws BadLine, InputError and
  // Interrupted.
  bool more();
  // It ended inside a zstd frame.
  [[nodiscard]] bool cut_off() const;

 private:
  struct Stream;

  std::string name_;
  std::unique_ptr<Stream> stream_;
  std::string text_;
  std::size_t consumed_ = 0;
  bool begun_ = false;
};

}  // namespace lockstep::inline history
