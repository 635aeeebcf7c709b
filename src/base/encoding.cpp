#include "base/encoding.hpp"

#include <cerrno>
#include <cstdint>

#include <iconv.h>

#include "base/input_file.hpp"

namespace lockstep {
namespace {

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
constexpr const char* damaged = "it opens as UTF-16 does, but is damaged or cut short; save it as UTF-8";

// It takes the order of the bytes from the mark.
std::shared_ptr<void> utf16_converter() {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw Unreadable("it is UTF-16, which this machine's C library cannot convert; save it as UTF-8");
  return {converter, iconv_close};
}

}  // namespace

void Decoder::append(std::string_view piece, std::string& text) {
  if (!begun_ && !piece.empty()) {
    begun_ = true;
    if (piece.starts_with("\xff\xfe") || piece.starts_with("\xfe\xff")) converter_ = utf16_converter();
    if (piece.starts_with(utf8_mark)) piece.remove_prefix(utf8_mark.size());
  }
  if (!converter_) {
    text += piece;
    return;
  }
  unfinished_ += piece;
  char* from = unfinished_.data();
  std::size_t left = unfinished_.size();
  std::size_t room = left / 2 * 3;
  text.resize(text.size() + room);
  char* to = &text[text.size() - room];
  if (iconv(converter_.get(), &from, &left, &to, &room) == SIZE_MAX && errno != EINVAL)
    throw Unreadable(damaged);
  text.resize(text.size() - room);
  unfinished_.erase(0, unfinished_.size() - left);
}

std::string decoded(std::string_view bytes) {
  Decoder decoder;
  std::string text;
  decoder.append(bytes, text);
  if (decoder.is_inside_character()) throw Unreadable(damaged);
  return text;
}

void refuse_unless_text(std::string_view opening) {
  if (opening.starts_with("\x1f\x8b")) throw Unreadable("it is compressed with gzip; unpack it first");
  if (opening.starts_with("PK\x03\x04")) throw Unreadable("it is a zip archive; unpack it first");
  if (opening.substr(0, 2).find('\0') != std::string_view::npos) {
    throw Unreadable(
        "it opens with a zero byte, so it is no text, or UTF-32, or UTF-16 without a byte-order mark; "
        "save it as UTF-8");
  }
}

}  // namespace lockstep
