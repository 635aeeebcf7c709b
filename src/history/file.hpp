#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <variant>

#include "history/event.hpp"

namespace lockstep {

inline constexpr int history_format = 1;

// Writes JSON Lines as they come; with zstd if the name ends in ".zst". Throws EnvironmentError.
class HistoryWriter {
 public:
  explicit HistoryWriter(const std::filesystem::path& path);
  HistoryWriter(const HistoryWriter&) = delete;
  HistoryWriter& operator=(const HistoryWriter&) = delete;
  // Without close(), it still leaves what was written readable, if it can.
  ~HistoryWriter();

  void begin_trial(const Header& header);
  void write(const Event& event);
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Reads what a HistoryWriter wrote, a line at a time. Throws InputError, with the line.
class HistoryReader {
 public:
  explicit HistoryReader(const std::filesystem::path& path);
  HistoryReader(const HistoryReader&) = delete;
  HistoryReader& operator=(const HistoryReader&) = delete;
  ~HistoryReader();

  std::optional<std::variant<Header, Event>> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep
