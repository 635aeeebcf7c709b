#pragma once

#include <memory>
#include <string>
#include <string_view>

// Everything here throws Unreadable.
namespace lockstep {

// Makes UTF-8, a piece at a time, of a text that opens with a byte-order mark. Any other stays as it is.
class Decoder {
 public:
  // The first piece must hold the whole mark.
  void append(std::string_view piece, std::string& text);
  [[nodiscard]] bool is_inside_character() const { return !unfinished_.empty(); }

 private:
  bool begun_ = false;
  std::shared_ptr<void> converter_;
  std::string unfinished_;
};

// The same for a whole text.
std::string decoded(std::string_view bytes);

// Refuses what is plainly no text, by how it opens once it is decoded.
void refuse_unless_text(std::string_view opening);

}  // namespace lockstep
