#pragma once

#include <unordered_map>

#include "redis/resp.hpp"

namespace lockstep::redis {

// The text as a glob that matches nothing else.
std::string glob_escaped(std::string_view text);

// Tells which commands keep to the keys under one prefix. What it cannot vouch for, it refuses.
class CommandGuard {
 public:
  // `commands` is the server's reply to COMMAND. With `wrapped`, a name may hold the prefix anywhere, since
  // libraries turn the key that they are given into "mutex:KEY" or "{KEY}:value".
  CommandGuard(const Reply& commands, std::string prefix, bool wrapped = false);

  // Why the command must not be sent, as the end of a sentence that starts with its name.
  [[nodiscard]] std::optional<std::string> objection(const Command& command) const;

  // Whether it objects whatever the further arguments are. `second` is empty if it is not known.
  [[nodiscard]] bool refuses(const std::string& name, const std::string& second) const;

  // The command with as many arguments as it needs, all of them under the prefix. `second` is kept if it
  // names a subcommand. Nothing if the server lists no such command.
  [[nodiscard]] std::optional<Command> specimen(const std::string& name, const std::string& second) const;

 private:
  // What it takes, beside the positions of its keys, to judge a command.
  enum class Form : std::uint8_t {
    plain,
    refused,
    container,
    streams,
    stores,
    copies,
    scans,
    publishes,
    listens
  };

  struct Rule {
    Form form = Form::plain;
    int arity = 0;  // negative: at least so many words
    int first_key = 0;
    int last_key = 0;  // negative: from the end
    int key_step = 1;
    int count_at = 0;  // the word that says how many keys follow it
  };

  struct AnyCase {
    std::size_t operator()(std::string_view name) const noexcept;
    bool operator()(std::string_view left, std::string_view right) const noexcept;
  };

  void learn(const Reply& entry);
  static void complete(const std::string& name, bool movable_keys, Rule& rule);
  [[nodiscard]] const Rule* rule_for(const std::string& name) const;
  [[nodiscard]] const std::string* stray_key(const Rule& rule, const Command& command) const;
  [[nodiscard]] std::optional<std::string> objection_to_options(Form form, const Command& command) const;
  [[nodiscard]] std::string outside(std::string_view what, const std::string& name) const;

  [[nodiscard]] bool owns(const std::string& name) const;

  std::string prefix_;
  bool wrapped_;
  std::unordered_map<std::string, Rule, AnyCase, AnyCase> rules_;
};

}  // namespace lockstep::redis
