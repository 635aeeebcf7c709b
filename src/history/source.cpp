#include "history/source.hpp"

#include <optional>
#include <utility>

#include <fmt/format.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/text.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"

namespace lockstep::inline history {
namespace {

constexpr std::size_t read_size = std::size_t{64} << 10U;

// A frame, or the skippable frame with which parallel compressors begin.
bool opens_as_zstd(std::string_view bytes) {
  return bytes.starts_with("\x28\xb5\x2f\xfd") || bytes.starts_with("\x50\x2a\x4d\x18");
}

}  // namespace

struct TextSource::Stream {
  std::optional<InputFile> file;  // absent if `block` is all there is
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd{nullptr, ZSTD_freeDCtx};
  std::string block;
  std::string unpacked_block;
  ZSTD_inBuffer input{};
  std::int64_t packed = 0;
  std::int64_t unpacked = 0;
  bool inside_frame = false;
  bool cut_off = false;

  bool read_block() {
    if (!file) return false;
    block.resize(read_size);
    input = {block.data(), file->read(block), 0};
    return input.size > 0;
  }

  void recognise() {
    if (!opens_as_zstd({block.data(), input.size})) return;
    zstd.reset(ZSTD_createDCtx());
    if (!zstd) throw std::bad_alloc();
  }

  // False at the end.
  bool append_to(std::string& text) {
    const bool drained = input.pos == input.size && !read_block();
    if (drained && !inside_frame) return false;
    if (!zstd) {
      text.append(block.data(), input.size);
      input.pos = input.size;
      return true;
    }
    const std::size_t taken = input.pos;
    unpacked_block.resize(read_size);
    ZSTD_outBuffer output{unpacked_block.data(), read_size, 0};
    const std::size_t wanted = ZSTD_decompressStream(zstd.get(), &output, &input);
    if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_isError(wanted) != 0)
      throw BadLine(fmt::format("the zstd data is damaged: {}", ZSTD_getErrorName(wanted)));
    packed += static_cast<std::int64_t>(input.pos - taken);
    unpacked += static_cast<std::int64_t>(output.pos);
    if (unpacked > std::max(unpacked_freely, highest_packing * packed)) {
      throw BadLine(fmt::format("the zstd data unpacks to more than {} MiB and {} times its size",
                                unpacked_freely >> 20U, highest_packing));
    }
    text.append(unpacked_block.data(), output.pos);
    inside_frame = wanted > 0;
    cut_off = drained && inside_frame && output.pos == 0;
    return !cut_off;
  }
};

TextSource::TextSource(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()), stream_(std::make_unique<Stream>()) {
  stream_->file = path == "-" ? InputFile() : InputFile(path);
  stream_->read_block();
  stream_->recognise();
}

TextSource::TextSource(std::string name, std::string bytes)
    : name_(std::move(name)), stream_(std::make_unique<Stream>()) {
  stream_->block = std::move(bytes);
  stream_->input = {stream_->block.data(), stream_->block.size(), 0};
  stream_->recognise();
}

TextSource::TextSource(TextSource&&) noexcept = default;
TextSource::~TextSource() = default;

bool TextSource::more() {
  stop_if_interrupted();
  text_.erase(0, consumed_);
  consumed_ = 0;
  const std::size_t before = text_.size();
  while (text_.size() <= 2 * before && stream_->append_to(text_)) continue;
  if (!std::exchange(begun_, true) && text_.starts_with(byte_order_mark)) consume(byte_order_mark.size());
  return text_.size() > before;
}

bool TextSource::cut_off() const { return stream_->cut_off; }

}  // namespace lockstep::inline history
