#include "redis/command_guard.hpp"

#include <charconv>

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"

namespace lockstep::redis {
namespace {

// The commands without keys that neither change nor show what belongs to others.
constexpr auto harmless =
    name_list("ping", "echo", "time", "multi", "exec", "discard", "unwatch", "wait", "waitaof", "quit",
              "asking", "readonly", "readwrite", "info", "role", "unsubscribe", "punsubscribe",
              "sunsubscribe", "script|load", "script|exists", "function|load", "client|id", "client|getname",
              "client|setname", "client|setinfo", "cluster|keyslot", "pubsub|numsub", "command|info");
// These have keys, but take them where the clean-up would not look.
constexpr auto emigrants = name_list("move", "migrate");

// COMMAND says of these only that their keys move.
constexpr auto count_first =
    name_list("zunion", "zinter", "zdiff", "zintercard", "sintercard", "lmpop", "zmpop");
constexpr auto count_second = name_list("eval", "evalsha", "eval_ro", "evalsha_ro", "fcall", "fcall_ro",
                                        "blmpop", "bzmpop", "zunionstore", "zinterstore", "zdiffstore");

constexpr char small(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool is(std::string_view word, std::string_view other) {
  return std::ranges::equal(word, other, {}, small, small);
}

}  // namespace

std::string glob_escaped(std::string_view text) {
  std::string glob;
  for (const char letter : text) {
    if (contains(std::string_view("*?[]\\"), letter)) glob += '\\';
    glob += letter;
  }
  return glob;
}

std::size_t CommandGuard::AnyCase::operator()(std::string_view name) const noexcept {
  std::size_t hash = 0;
  for (const char letter : name) hash = (hash * 33) + (static_cast<unsigned char>(letter) | 0x20U);
  return hash;
}

bool CommandGuard::AnyCase::operator()(std::string_view left, std::string_view right) const noexcept {
  return is(left, right);
}

CommandGuard::CommandGuard(const Reply& commands, std::string prefix, bool wrapped)
    : prefix_(std::move(prefix)), wrapped_(wrapped) {
  for (const Reply& entry : commands.elements) learn(entry);
  // Before 7.0 a server lists no subcommands.
  for (const std::string_view name : harmless) {
    const auto container = rules_.find(std::string(name.substr(0, name.find('|'))));
    if (container == rules_.end() || !contains(name, '|')) continue;
    container->second.form = Form::container;
    rules_.emplace(name, Rule{.arity = -2});
  }
}

void CommandGuard::learn(const Reply& entry) {
  constexpr std::size_t subcommands = 9;
  const std::vector<Reply>& fields = entry.elements;
  if (fields.size() < 6) return;
  const auto number = [&](std::size_t field) { return static_cast<int>(fields[field].integer); };
  Rule rule{
      .arity = number(1), .first_key = number(3), .last_key = number(4), .key_step = std::max(number(5), 1)};
  const auto& flags = fields[2].elements;
  complete(fields[0].text, std::ranges::find(flags, "movablekeys", &Reply::text) != flags.end(), rule);
  if (fields.size() > subcommands && !fields[subcommands].elements.empty()) {
    rule.form = Form::container;
    for (const Reply& subcommand : fields[subcommands].elements) learn(subcommand);
  }
  rules_.emplace(fields[0].text, rule);
}

void CommandGuard::complete(const std::string& name, bool movable_keys, Rule& rule) {
  if (contains(count_first, name)) {
    rule.count_at = 1;
  } else if (contains(count_second, name)) {
    rule.count_at = 2;
  } else if (name == "xread" || name == "xreadgroup") {
    rule = {.form = Form::streams, .arity = rule.arity};
  } else if (contains(name_list("sort", "sort_ro", "georadius", "georadiusbymember"), name)) {
    rule.form = Form::stores;
  } else if (name == "copy") {
    rule.form = Form::copies;
  } else if (name == "scan") {
    rule.form = Form::scans;
  } else if (name == "publish") {
    rule.form = Form::publishes;
  } else if (name == "subscribe" || name == "psubscribe") {
    rule.form = Form::listens;
  } else if (movable_keys || contains(emigrants, name) ||
             (rule.first_key == 0 && !contains(harmless, name))) {
    rule.form = Form::refused;
  }
}

bool CommandGuard::owns(const std::string& name) const {
  return name.starts_with(prefix_) || (wrapped_ && name.find(prefix_) != std::string::npos);
}

const CommandGuard::Rule* CommandGuard::rule_for(const std::string& name) const {
  const auto found = rules_.find(name);
  return found == rules_.end() ? nullptr : &found->second;
}

std::optional<std::string> CommandGuard::objection(const Command& command) const {
  const Rule* rule = rule_for(command.front());
  // It may be the new name of any other.
  if (rule == nullptr) return "is not among the server's commands: it is misspelt, disabled or too new";
  if (rule->form == Form::container && command.size() > 1) rule = rule_for(command[0] + '|' + command[1]);
  if (rule == nullptr || rule->form == Form::refused)
    return "could touch what belongs to the server's other users, so lockstep does not send it there";
  if (const std::string* key = stray_key(*rule, command)) return outside("key", *key);
  return rule->form == Form::plain ? std::nullopt : objection_to_options(rule->form, command);
}

bool CommandGuard::refuses(const std::string& name, const std::string& second) const {
  const Rule* rule = rule_for(name);
  if (rule != nullptr && rule->form == Form::container && !second.empty())
    rule = rule_for(name + '|' + second);
  return rule == nullptr || rule->form == Form::refused;
}

// A command with too few words or a bad count is the server's to refuse.
const std::string* CommandGuard::stray_key(const Rule& rule, const Command& command) const {
  const auto size = std::ssize(command);
  const auto stray_among = [&](std::int64_t first, std::int64_t last, int step) -> const std::string* {
    for (std::int64_t at = first; at <= last && at < size; at += step) {
      const std::string& key = command[static_cast<std::size_t>(at)];
      if (!owns(key)) return &key;
    }
    return nullptr;
  };
  if (rule.first_key > 0) {
    const std::int64_t last = rule.last_key < 0 ? size + rule.last_key : rule.last_key;
    if (const std::string* key = stray_among(rule.first_key, last, rule.key_step)) return key;
  }
  if (rule.count_at == 0 || rule.count_at >= size) return nullptr;
  const std::string& word = command[static_cast<std::size_t>(rule.count_at)];
  std::int64_t count = 0;
  std::from_chars(word.data(), word.data() + word.size(), count);
  return stray_among(rule.count_at + 1, rule.count_at + std::min(count, size), 1);
}

std::optional<std::string> CommandGuard::objection_to_options(Form form, const Command& command) const {
  bool confined = false;
  for (std::size_t at = 1; at < command.size(); ++at) {
    const std::string& word = command[at];
    if (form == Form::publishes && at == 1 && !owns(word)) return outside("channel", word);
    // The server's own notifications have a prefix of their own.
    if (form == Form::listens && !word.starts_with("__key") && !owns(word) &&
        !word.starts_with(glob_escaped(prefix_)))
      return outside("channel", word);
    if (at + 1 == command.size()) break;

    const std::string& next = command[at + 1];
    if (form == Form::copies && at > 2 && is(word, "db")) return "would put a key in another database";
    if (form == Form::scans && is(word, "match")) confined = next.starts_with(glob_escaped(prefix_));
    if (form == Form::stores && !owns(next)) {
      const bool reads = (is(word, "by") || is(word, "get")) && contains(next, '*');
      if (reads || is(word, "store") || is(word, "storedist")) return outside("key", next);
    }
    if (form == Form::streams && is(word, "group")) at += 2;
    if (form == Form::streams && is(word, "streams")) {
      // As many ids follow as keys.
      const auto first = static_cast<int>(at + 1);
      const int last = first + ((static_cast<int>(command.size()) - first) / 2) - 1;
      const std::string* key = stray_key({.first_key = first, .last_key = last}, command);
      return key == nullptr ? std::nullopt : std::optional(outside("key", *key));
    }
  }
  if (form == Form::scans && !confined) return "needs a MATCH that starts with c.prefix";
  return std::nullopt;
}

std::string CommandGuard::outside(std::string_view what, const std::string& name) const {
  return fmt::format(
      "names the {} {}, which is outside this run's prefix \"{}\"; on a server that is not lockstep's own, "
      "start every name with c.prefix or with the key that the call was given",
      what, show(Reply{.type = Reply::Type::text, .text = name}), prefix_);
}

std::optional<Command> CommandGuard::specimen(const std::string& name, const std::string& second) const {
  const Rule* rule = rule_for(name);
  if (rule == nullptr) return std::nullopt;
  Command command = {name};
  auto words = static_cast<std::size_t>(std::abs(rule->arity));
  if (rule->form == Form::container && !second.empty()) {
    command.push_back(second);
    if (const Rule* subcommand = rule_for(name + '|' + second))
      words = static_cast<std::size_t>(std::abs(subcommand->arity));
  }
  while (command.size() < words) command.push_back(prefix_ + "probe");
  if (rule->form == Form::scans) command.insert(command.end(), {"MATCH", glob_escaped(prefix_)});
  return command;
}

}  // namespace lockstep::redis
