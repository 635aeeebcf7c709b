#include "history/lines.hpp"

#include <system_error>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "os/descriptor.hpp"

namespace lockstep::inline history {
namespace {

constexpr std::size_t write_size = std::size_t{64} << 10U;
constexpr int quick_level = -1;

std::string too_long() { return fmt::format("a line is longer than {} MiB", longest_history_line >> 20U); }

}  // namespace

LineSink::LineSink(std::filesystem::path path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbe"), std::fclose) {
  // Unbuffered, so that a forked child has nothing to write a second time.
  if (!file_ || std::setvbuf(file_.get(), nullptr, _IONBF, 0) != 0) give_up(error_text());
  if (path_.extension() != ".zst") return;
  zstd_.reset(ZSTD_createCCtx());
  if (!zstd_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, quick_level);
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
}

void LineSink::write(std::string_view line) {
  if (!file_) give_up("it is closed");
  if (line.size() > longest_history_line)
    throw EnvironmentError(fmt::format("cannot write {}: {}", path_.string(), too_long()));
  plain_ += line;
  plain_ += '\n';
  if (plain_.size() >= write_size) flush();
}

void LineSink::close() {
  if (!file_) return;
  flush();
  if (std::fclose(file_.release()) != 0) give_up(error_text());
}

void LineSink::flush() {
  if (plain_.empty()) return;
  if (zstd_) {
    packed_.resize(std::max(packed_.size(), ZSTD_compressBound(plain_.size())));
    const std::size_t size =
        ZSTD_compress2(zstd_.get(), packed_.data(), packed_.size(), plain_.data(), plain_.size());
    if (ZSTD_isError(size) != 0) give_up(ZSTD_getErrorName(size));
    put({packed_.data(), size});
  } else {
    put(plain_);
  }
  plain_.clear();
}

void LineSink::put(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size()) {
    written_ += bytes.size();
    return;
  }
  const std::string cause = error_text();
  std::error_code not_a_regular_file;
  std::filesystem::resize_file(path_, written_, not_a_regular_file);
  give_up(cause);
}

void LineSink::give_up(std::string_view cause) {
  file_.reset();
  throw EnvironmentError(fmt::format("cannot write {}: {}", path_.string(), cause));
}

std::optional<TextLine> take_line(TextSource& source) {
  std::size_t end = source.text().find('\n');
  while (end == std::string_view::npos && source.text().size() <= longest_history_line && source.more())
    end = source.text().find('\n');
  const TextLine line{source.text().substr(0, end), end != std::string_view::npos};
  if (line.text.size() > longest_history_line) throw BadLine(too_long());
  if (line.text.empty() && !line.ended) return std::nullopt;
  source.consume(line.text.size() + (line.ended ? 1 : 0));
  return line;
}

}  // namespace lockstep::inline history
