// What a witness shows, in the terms in which a workload recognises a well-known mistake.
#pragma once

#include <initializer_list>

#include "check/check.hpp"

namespace lockstep::inline check {

struct Symptoms {
  using Names = std::initializer_list<std::string_view>;

  struct Command {
    Process process{};
    std::string op;    // of its call; "task" in the background
    std::string name;  // in capitals, with its subcommand: "SET", "XGROUP DELCONSUMER"
    std::vector<std::string> words;
    bool changed = false;  // the data, as far as its reply tells

    [[nodiscard]] bool has_option(Names options) const;
  };
  // A call read a key and then wrote it, although another client had changed it in between.
  struct Race {
    Command read;
    Command rival;
    Command write;
    std::string key;

    // "Client 2's DECRBY relied on its GET of "stock:0", which client 4 had changed in between".
    [[nodiscard]] std::string text() const;
  };

  std::string_view check;
  const Violation& violation;
  const Rules& rules;
  std::vector<Command> commands;    // that the witness shows
  std::vector<std::string> faults;  // the same, by name
  std::optional<Race> race;
  std::optional<Race> race_into_script;  // harmless if the script looks again
  bool resent = false;   // a call or a command was sent again after its outcome was lost, or came twice
  bool guessed = false;  // a call lost its connection, sent nothing more, and yet gave an outcome

  [[nodiscard]] bool is(Names checks) const { return contains(checks, check); }
  [[nodiscard]] bool under(Names names) const;
  // The first of these commands that the operation sent. An empty `op` stands for any.
  [[nodiscard]] const Command* find(std::string_view op, Names names) const;
};

}  // namespace lockstep::inline check
