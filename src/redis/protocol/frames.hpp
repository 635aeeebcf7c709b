#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/errors.hpp"
#include "redis/protocol/resp.hpp"

// RESP2 and RESP3 as whole frames, with their bytes as they came.
namespace lockstep::redis {

class NotResp : public InputError {
 public:
  using InputError::InputError;
};

// Cuts a stream into frames of at most largest_reply bytes.
class Framer {
 public:
  // A client may also send a command as a line of words.
  enum class Speaker : std::uint8_t { client, server };
  explicit Framer(Speaker speaker) : speaker_(speaker) {}

  void feed(std::string_view bytes);
  // Valid until the next `feed`. Throws NotResp.
  std::optional<std::string_view> next();
  // Whether bytes have been fed that no frame has yet accounted for.
  [[nodiscard]] bool has_unread_bytes() const { return start_ < buffer_.size(); }

 private:
  bool scan_line(std::string_view unread);
  bool scan_tokens(std::string_view unread);

  Speaker speaker_;
  std::string buffer_;
  std::size_t start_ = 0;     // of the next frame
  std::size_t scanned_ = 0;   // of that frame's bytes
  std::int64_t missing_ = 1;  // of its values
};

inline constexpr int deepest_nesting = 16;

// What a server sent: the bytes, and what they say.
struct Frame {
  explicit Frame(std::string_view whole);

  std::string bytes;
  Reply reply;
};

// These take whole frames.

// Empty for one that the server ignores. Throws NotResp.
Command command_in(std::string_view frame);
// Maps, sets and pushes become arrays, and attributes are left out. An array inside `deepest_nesting` others
// comes out empty.
Reply reply_in(std::string_view frame);
bool is_push(std::string_view frame);

std::string string_frame(std::string_view text);
// The frame, of the same type, with this text or number in place of its own. Nils and aggregates stay as they
// are.
std::string with_text(std::string_view frame, std::string_view text);

// An array, a map, a set or a push, whose parts may be replaced. Any other frame has no parts.
class Aggregate {
 public:
  explicit Aggregate(std::string_view frame);
  [[nodiscard]] std::string bytes() const;

  std::vector<std::string> parts;  // each a whole frame

 private:
  std::string head_;
};

// The words of a command that is written as one line, with Redis's rules for quotes and escapes. Nothing if a
// quote is left open, or is closed in the middle of a word.
std::optional<Command> split_inline(std::string_view line);

}  // namespace lockstep::redis
