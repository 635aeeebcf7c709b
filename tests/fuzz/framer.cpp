// However its bytes are cut up, a stream gives the same frames, and each can be read and readdressed.
// Needs: base/text.cpp base/time.cpp os/port.cpp redis/protocol/*.cpp redis/transport/slots.cpp
// Needs: runtime/proxy/address_book.cpp runtime/proxy/readdress.cpp -lcrypto
#include <cstdlib>

#include "redis/protocol/frames.hpp"
#include "redis/protocol/pairing.hpp"
#include "runtime/proxy/readdress.hpp"

namespace {

using namespace lockstep;
using Speaker = redis::Framer::Speaker;

void demand(bool holds) {
  if (!holds) std::abort();
}

// Up to the first that is refused.
std::vector<std::string> frames_of(std::string_view bytes, Speaker speaker, std::size_t piece) {
  std::vector<std::string> frames;
  redis::Framer framer(speaker);
  try {
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      framer.feed(bytes.substr(at, piece));
      while (const auto frame = framer.next()) frames.emplace_back(*frame);
    }
  } catch (const redis::NotResp&) {
    return frames;
  }
  return frames;
}

void readdress(const std::string& frame) {
  proxy::AddressBook book;
  book.add({.host = "127.0.0.1", .port = 7001}, 40001);
  proxy::Readdresser readdresser(book, 0, true);
  for (const redis::Command& command : std::vector<redis::Command>{{"CLUSTER", "SLOTS"},
                                                                   {"CLUSTER", "SHARDS"},
                                                                   {"CLUSTER", "NODES"},
                                                                   {"ROLE"},
                                                                   {"INFO"},
                                                                   {"SENTINEL", "MASTERS"}}) {
    try {
      const std::string moved = readdresser.reply(command, redis::reply_in(frame), frame);
      demand(frames_of(moved, Speaker::server, moved.size()) == std::vector{moved});
    } catch (const EnvironmentError&) {
      return;  // a redirection to an unknown node
    }
  }
}

void read_as(Speaker speaker, std::string_view bytes) {
  const std::vector<std::string> frames = frames_of(bytes, speaker, bytes.size());
  demand(frames == frames_of(bytes, speaker, 1) && frames == frames_of(bytes, speaker, 7));
  redis::Pairing pairing;
  const redis::Command subscribe = {"SUBSCRIBE", "a", "b"};
  for (const std::string& frame : frames) {
    demand(bytes.starts_with(frame));
    bytes.remove_prefix(frame.size());
    if (speaker == Speaker::server) {
      pairing.classify(redis::reply_in(frame), redis::is_push(frame),
                       frame.size() % 2 == 0 ? &subscribe : nullptr);
      readdress(frame);
      continue;
    }
    try {
      redis::command_in(frame);
    } catch (const redis::NotResp&) {
      return;
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  read_as(Speaker::client, bytes);
  read_as(Speaker::server, bytes);
  return 0;
}
