#pragma once

#include <deque>
#include <unordered_map>

#include "check/jepsen/parser.hpp"
#include "history/event.hpp"

namespace lockstep::inline check::jepsen {

// Where an entry is in its file. Both count from 1.
struct Place {
  std::int64_t entry = 0;
  std::int64_t line = 0;
};

// An invocation, and its completion if it has one.
struct Call {
  Place invoked;
  Place completed;  // zero if it never was
  std::int32_t process = 0;
  Value f{};
  Value key{};
  Value argument{};
  Value result{};
  Outcome outcome = Outcome::info;
};

// The clients' calls in a file of Jepsen's, in the order of their invocations.
class History {
 public:
  History(std::string name, linear::Budget& budget)
      : values(budget), name_(std::move(name)), budget_(budget) {}

  // Throws BadLine and OutOfBudget.
  void add(const Entry& entry, std::int64_t line);
  // Counts an entry that is no client's.
  void skip();

  [[nodiscard]] std::int64_t skipped() const { return skipped_; }
  [[nodiscard]] const Place& last() const { return last_; }
  // Places are given by line, unless entries share lines: "line" or "entry", and the number.
  [[nodiscard]] std::string_view unit() const { return shares_lines_ ? "entry" : "line"; }
  [[nodiscard]] std::int64_t position(const Place& place) const {
    return shares_lines_ ? place.entry : place.line;
  }
  [[nodiscard]] std::string show(const Place& place) const;
  // Throws InputError.
  [[noreturn]] void refuse(const Place& place, std::string_view complaint) const;

  Format format = Format::edn;
  Values values;
  std::deque<Call> calls;
  std::string cut_off;  // where the file breaks off, if it does

 private:
  std::string name_;
  linear::Budget& budget_;
  std::unordered_map<std::int32_t, std::size_t> open_;  // by process
  Place last_;
  std::int64_t skipped_ = 0;
  bool shares_lines_ = false;
};

}  // namespace lockstep::inline check::jepsen
