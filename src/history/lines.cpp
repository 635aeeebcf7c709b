#include "history/lines.hpp"

#include <cerrno>
#include <system_error>

#include <fmt/core.h>

#include "base/errors.hpp"

namespace lockstep {
namespace {

constexpr std::size_t block_size = std::size_t{64} << 10U;
constexpr int quick_level = -1;

std::string last_error() { return std::generic_category().message(errno); }

std::string too_long() { return fmt::format("a line is longer than {} MiB", longest_history_line >> 20U); }

// A frame, or the skippable frame with which parallel compressors begin.
bool opens_as_zstd(std::string_view bytes) {
  return bytes.starts_with("\x28\xb5\x2f\xfd") || bytes.starts_with("\x50\x2a\x4d\x18");
}

}  // namespace

LineSink::LineSink(std::filesystem::path path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbe")) {
  // Unbuffered, so that a forked child has nothing to write a second time.
  if (!file_ || std::setvbuf(file_.get(), nullptr, _IONBF, 0) != 0) give_up(last_error());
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
  if (plain_.size() >= block_size) flush();
}

void LineSink::close() {
  if (!file_) return;
  flush();
  if (std::fclose(file_.release()) != 0) give_up(last_error());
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
  const std::string cause = last_error();
  std::error_code not_a_regular_file;
  std::filesystem::resize_file(path_, written_, not_a_regular_file);
  give_up(cause);
}

void LineSink::give_up(std::string_view cause) {
  file_.reset();
  throw EnvironmentError(fmt::format("cannot write {}: {}", path_.string(), cause));
}

LineSource::LineSource(const std::filesystem::path& path) : block_(block_size, '\0') {
  file_.reset(std::fopen(path.c_str(), "rbe"));
  if (!file_ || (!read_block() && std::ferror(file_.get()) != 0)) {
    const std::string cause = last_error();
    throw InputError(fmt::format("cannot read {}: {}", path.string(), cause));
  }
  if (!opens_as_zstd({block_.data(), input_.size})) return;
  zstd_.reset(ZSTD_createDCtx());
  if (!zstd_) throw std::bad_alloc();
}

std::optional<std::string_view> LineSource::next() {
  std::size_t end = text_.find('\n', line_start_);
  while (end == std::string::npos) {
    text_.erase(0, line_start_);
    line_start_ = 0;
    const std::size_t searched = text_.size();
    if (searched > longest_history_line) throw BadLine(too_long());
    if (!append_text()) {
      if (text_.empty()) return std::nullopt;
      text_ += '\n';
    }
    end = text_.find('\n', searched);
  }
  const auto line = std::string_view(text_).substr(line_start_, end - line_start_);
  if (line.size() > longest_history_line) throw BadLine(too_long());
  line_start_ = end + 1;
  return line;
}

bool LineSource::read_block() {
  input_ = {block_.data(), std::fread(block_.data(), 1, block_.size(), file_.get()), 0};
  return input_.size > 0;
}

// False at the end of the file.
bool LineSource::append_text() {
  const bool drained = input_.pos == input_.size && !read_block();
  if (std::ferror(file_.get()) != 0) throw BadLine(last_error());
  if (drained && !inside_frame_) return false;
  if (!zstd_) {
    text_.append(block_, 0, input_.size);
    input_.pos = input_.size;
    return true;
  }
  const std::size_t before = text_.size();
  text_.resize(before + block_size);
  ZSTD_outBuffer output{text_.data(), text_.size(), before};
  const std::size_t wanted = ZSTD_decompressStream(zstd_.get(), &output, &input_);
  text_.resize(output.pos);
  if (ZSTD_isError(wanted) != 0)
    throw BadLine(fmt::format("the zstd data is damaged: {}", ZSTD_getErrorName(wanted)));
  inside_frame_ = wanted > 0;
  if (drained && inside_frame_ && output.pos == before) throw BadLine("the zstd data is cut off");
  return true;
}

}  // namespace lockstep
