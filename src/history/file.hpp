#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include <boost/core/noncopyable.hpp>

#include "base/errors.hpp"
#include "history/event.hpp"
#include "history/source.hpp"

namespace lockstep::inline history {

inline constexpr int history_format = 1;

// What a header says of the run to which its trial belongs.
struct RunContext {
  std::string run_json;     // empty if nothing. Otherwise the run ends with a summary
  bool regression = false;  // the trial is judged with the others, but not counted
};

// Ends a run.
struct SummaryLine {
  std::string json;
};

// The history ends in the middle of a line or of its zstd data, or before its first line.
class HistoryCutOff : public InputError {
 public:
  using InputError::InputError;
};

// Writes JSON Lines as they come; with zstd if the name ends in ".zst". Throws EnvironmentError.
class HistoryWriter : boost::noncopyable {
 public:
  explicit HistoryWriter(const std::filesystem::path& path);
  // Without close(), it still leaves what was written readable, if it can.
  ~HistoryWriter();

  // For the headers from here on.
  void describe(RunContext context);
  void begin_trial(const Header& header);
  void write(const Event& event);
  // Writes nothing if there was no trial.
  void summarise(std::string json);
  void close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Reads what a HistoryWriter wrote, a line at a time. Throws InputError, with the line.
class HistoryReader : boost::noncopyable {
 public:
  // The workload that a header's scenario defines itself, or null. Throws InputError.
  using OwnSchema = std::function<const Schema*(const std::string& scenario_json)>;

  // `schemas` are the other workloads that a header may name.
  HistoryReader(TextSource source, Schemas schemas, OwnSchema own_schema = {});
  ~HistoryReader();

  std::optional<std::variant<Header, Event, SummaryLine>> next();

  // Of the last header.
  [[nodiscard]] const RunContext& context() const;
  [[nodiscard]] std::int64_t line() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep::inline history
