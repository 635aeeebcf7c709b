#include <charconv>
#include <deque>
#include <span>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/json_limits.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "history/coherence.hpp"
#include "history/fields.hpp"
#include "history/file.hpp"
#include "history/lines.hpp"

namespace lockstep::inline history {
namespace {

using Json = nlohmann::ordered_json;
using KeyNumbers = std::unordered_map<std::string, Key>;

constexpr JsonLimits line_limits{.depth = 512, .values = 2'000'000};
constexpr int most_blank_lines = 1 << 16;
constexpr std::size_t longest_quote = 80;

std::string quote(std::string_view text) { return '"' + printable(text.substr(0, longest_quote)) + '"'; }

class UnfinishedLine : public BadLine {
 public:
  using BadLine::BadLine;
};

Json parse(std::string_view line, bool ended) {
  try {
    refuse_oversized_json(line, line_limits);
    return Json::parse(line);
  } catch (const BadJson& cause) {
    throw BadLine(cause.what() + hidden_cause(line));
  } catch (const Json::parse_error& error) {
    if (error.byte > line.size() && !ended) throw UnfinishedLine("the line is cut off");
    if (error.byte > line.size()) throw BadLine("the line is cut off");
    throw BadLine(fmt::format("not JSON, at column {}{}", error.byte, hidden_cause(line)));
  } catch (const Json::out_of_range&) {
    throw BadLine("a number is too large");
  }
}

// The place in `names` of the one that was meant.
std::size_t index_named(std::string_view what, std::string_view name, const std::vector<std::string>& names) {
  if (const auto index = index_meant(name, names)) return *index;
  throw BadLine(fmt::format("unknown {} {}{}", what, quote(name), suggestion(name, names)));
}

// Format 1 lets a trial have calls and notes of other workloads than its own.
Op op_named(const Schema& schema, const Schemas& all, std::string_view name) {
  if (const auto exact = schema.find_op(name)) return *exact;
  for (const Schema* other : all) {
    if (const auto foreign = other->find_op(name)) return *foreign;
  }
  const std::vector<Op> ops = schema.ops_with_common();
  return ops.at(index_named("function", name, each_name(ops)));
}

// Fills fields from the members of one JSON object.
class Members {
 public:
  Members(const Json& object, std::string_view what, const KeyNumbers& keys) : object_(object), keys_(keys) {
    if (!object.is_object()) throw BadLine(fmt::format("{} must be a JSON object", what));
  }

  const Json& at(std::string_view name) {
    if (const Json* member = find(name)) return *member;
    throw BadLine(fmt::format("\"{}\" is missing", name));
  }

  template <typename Type>
  Type get(std::string_view name) {
    Type field{};
    required(name, field);
    return field;
  }

  void heading(const auto& /*field*/) {}
  void required(std::string_view name, auto& field) { take(at(name), field); }

  template <typename Type>
  void optional(std::string_view name, Type& field, const Type& usual = Type()) {
    field = usual;
    if (const Json* member = find(name); member != nullptr && !member->is_null()) take(*member, field);
  }

  void added(std::string_view name, auto& field) { optional(name, field); }
  void unsaved(const auto& /*field*/) {}
  void declared(const std::vector<Field>& fields, auto& values) {
    for (const Field& field : fields) {
      const Json* member = field.usual ? find(field.name) : &at(field.name);
      std::int64_t& value = values.at(field.slot);
      if (field.usual && (member == nullptr || member->is_null())) {
        value = *field.usual;
      } else if (field.type == Field::Type::flag) {
        value = taken<bool>(*member) ? 1 : 0;
      } else {
        value =
            field.type == Field::Type::key ? number(taken<Key>(*member)) : integer(*member, field.choices);
      }
    }
  }
  // `name` must outlive this.
  void parameter(std::string_view name, const ParameterSpec& spec, ParameterValue& value) {
    const Json* member = find(name);
    if (member == nullptr || member->is_null()) return;
    if (std::holds_alternative<bool>(spec.fallback)) {
      value = taken<bool>(*member);
    } else if (std::holds_alternative<Duration>(spec.fallback)) {
      value = taken<Duration>(*member);
    } else {
      value = integer(*member, spec.choices);
    }
  }

  // A misspelt member must not pass for one that was left out.
  void fill(auto& record, std::span<const std::string_view> ignored = {}) {
    fields::list(*this, record);
    for (auto member = object_.begin(); member != object_.end(); ++member) {
      if (contains(asked_, member.key()) || contains(ignored, member.key())) continue;
      asked_.insert(asked_.end(), ignored.begin(), ignored.end());
      throw BadLine(fmt::format("unknown member {}{}", quote(member.key()),
                                suggestion(member.key(), {asked_.begin(), asked_.end()})));
    }
  }

 private:
  const Json* find(std::string_view name) {
    asked_.push_back(name);
    for (auto member = object_.begin(); member != object_.end(); ++member) {
      if (member.key() == name) return &*member;
    }
    return nullptr;
  }

  [[nodiscard]] std::int64_t integer(const Json& json, const std::vector<std::string>& choices) const {
    if (choices.empty()) return taken<std::int64_t>(json);
    return static_cast<std::int64_t>(index_named(asked_.back(), taken<std::string>(json), choices));
  }

  void expect(bool holds, std::string_view wanted) const {
    if (!holds) throw BadLine(fmt::format("\"{}\" must be {}", asked_.back(), wanted));
  }

  void take(const Json& json, bool& flag) const {
    expect(json.is_boolean(), "true or false");
    flag = json.get<bool>();
  }

  template <std::signed_integral Integer>
  void take(const Json& json, Integer& integer) const {
    expect(json.is_number_integer(), "an integer");
    expect(json.is_number_unsigned() ? std::in_range<Integer>(json.get<std::uint64_t>())
                                     : std::in_range<Integer>(json.get<std::int64_t>()),
           "nearer to zero");
    integer = json.get<Integer>();
  }

  void take(const Json& json, Duration& duration) const {
    duration = Duration(taken<std::int64_t>(json));
    expect(-never <= duration && duration <= never, "nearer to zero");
  }

  void take(const Json& json, std::string& text) const {
    if (json.is_string()) {
      text = json.get<std::string>();
      return;
    }
    constexpr std::string_view wanted = R"(a string, or {"hex": "pairs of digits"})";
    expect(json.is_object() && json.size() == 1 && json.begin().key() == "hex" && json.front().is_string(),
           wanted);
    const auto& hex = json.front().get_ref<const std::string&>();
    expect(hex.size() % 2 == 0, wanted);
    for (const char* pair = hex.data(); pair != hex.data() + hex.size(); pair += 2) {
      unsigned char byte = 0;
      expect(std::from_chars(pair, pair + 2, byte, 16).ptr == pair + 2, wanted);
      text += static_cast<char>(byte);
    }
  }

  void take(const Json& json, Key& key) const {
    const auto name = taken<std::string>(json);
    const auto found = keys_.find(name);
    if (found == keys_.end()) throw BadLine(fmt::format("the header does not list the key {}", quote(name)));
    key = found->second;
  }

  template <typename Enum>
    requires std::is_enum_v<Enum>
  void take(const Json& json, Enum& value) const {
    if constexpr (requires { names_of(value); }) {
      const auto name = taken<std::string>(json);
      const auto exact = named<Enum>(name);
      value = exact ? *exact : static_cast<Enum>(index_named(asked_.back(), name, all_names<Enum>()));
    } else {
      value = Enum{taken<std::underlying_type_t<Enum>>(json)};
    }
  }

  void take(const Json& json, Item& item) const { Members(json, "an item", keys_).fill(item); }

  template <typename Value>
  void take(const Json& json, std::optional<Value>& value) const {
    value = taken<Value>(json);
  }

  void take(const Json& json, std::ranges::range auto& list) const {
    if (!json.is_array()) {
      take(json, list.emplace_back());
      return;
    }
    for (const Json& element : json) take(element, list.emplace_back());
  }

  template <typename Value>
  [[nodiscard]] Value taken(const Json& json) const {
    Value value{};
    take(json, value);
    return value;
  }

  const Json& object_;
  const KeyNumbers& keys_;
  boost::container::small_vector<std::string_view, 16> asked_;
};

Rules read_rules(Members members, const Schemas& schemas) {
  Rules rules{.schema = schemas.at(
                  index_named("workload", members.get<std::string>("workload"), each_name(schemas)))};
  // Another program may write every workload's parameters, whichever it runs.
  Parameters ignored;
  std::deque<std::string> names;
  for (const Schema* schema : schemas) {
    Parameters& parameters = schema == rules.schema ? rules.parameters : ignored;
    for (const ParameterSpec& spec : schema->parameters) {
      if (spec.in_history)
        members.parameter(names.emplace_back(fields::member_name(spec)), spec,
                          parameters.slots.at(spec.slot));
    }
  }
  members.fill(rules);
  return rules;
}

// Another program may write every operation's fields, whichever it calls.
std::vector<std::string_view> call_fields_of(const Schemas& schemas) {
  std::vector<std::string_view> names;
  for (const Schema* schema : schemas) {
    for (const Op op : schema->ops) {
      for (const Field& field : op->fields) names.push_back(field.name);
    }
  }
  return names;
}

template <std::size_t Index = 0>
Event::Body blank_note(std::string_view name) {
  if constexpr (Index == std::variant_size_v<Event::Body>) {
    throw BadLine("unknown note " + quote(name));
  } else {
    using Kind = std::variant_alternative_t<Index, Event::Body>;
    if constexpr (requires { Kind::note_name; }) {
      if (Kind::note_name == name) return Kind{};
    }
    return blank_note<Index + 1>(name);
  }
}

// The kind of event that a client's line stands for, with the fields that its heading gives.
Event::Body blank_body(const Schema& schema, const Schemas& all, std::string_view type,
                       std::string_view function) {
  if (type == "note") {
    const std::string name = plain_name(function);
    for (const Schema* each : all) {
      const auto declared = std::ranges::find(each->notes, name, &NoteSpec::name);
      if (declared != each->notes.end()) return Note{*declared};
    }
    return blank_note(name);
  }
  if (type == "invoke") return Invoke{{.op = op_named(schema, all, function)}};
  const auto outcome = named<Outcome>(type);
  if (!outcome) {
    throw BadLine(fmt::format("unknown type {}{}", quote(type),
                              suggestion(type, {"invoke", "ok", "fail", "info", "note"})));
  }
  return Complete{.call = {.op = op_named(schema, all, function)}, .outcome = *outcome};
}

}  // namespace

struct HistoryReader::State {
  TextSource source;
  Schemas schemas;
  std::vector<std::string_view> call_fields = call_fields_of(schemas);
  const Schema* schema = nullptr;  // of the trial
  std::int64_t line_number = 0;
  std::int64_t next_index = 0;
  KeyNumbers keys;
  std::optional<Coherence> trial;
  RunContext context;
  bool begun = false;

  Header read_header(const Json& json, Members& line) {
    const auto format = line.get<std::int64_t>("format");
    if (format != history_format) {
      throw BadLine(fmt::format("the history has format {}, and this lockstep reads format {}{}", format,
                                history_format, format > history_format ? "; use a newer lockstep" : ""));
    }
    Header header;
    line.optional("trial", header.trial);
    line.optional("epoch_ms", header.epoch_ms);
    if (header.trial < 0) throw BadLine(R"("trial" cannot be negative)");
    if (json.contains("scenario")) header.scenario_json = json["scenario"].dump();
    context.run_json = json.contains("run") ? json["run"].dump() : "";
    line.optional("regression", context.regression);
    header.rules = read_rules(Members(line.at("rules"), R"("rules")", keys), schemas);
    schema = header.rules.schema;
    keys.clear();
    for (const std::string& name : header.rules.keys) {
      if (!keys.emplace(name, static_cast<Key>(keys.size())).second)
        throw BadLine(fmt::format("the key {} is listed twice", quote(name)));
    }
    trial.emplace(header.rules);
    next_index = 0;
    begun = true;
    return header;
  }

  std::variant<Header, Event, SummaryLine> read(const Json& json) {
    Members line(json, "a line", keys);
    if (json.contains("format")) return read_header(json, line);
    if (!begun) throw BadLine(R"(not a lockstep history: it must open with a header, which has "format")");
    if (!trial) throw BadLine("only a header can follow a run's summary");
    std::int64_t index = 0;
    line.optional("index", index, next_index);
    if (index != next_index) throw BadLine(fmt::format("\"index\" is {} where {} is due", index, next_index));
    ++next_index;
    const auto function = line.get<std::string>("f");
    const auto type = plain_name(line.get<std::string>("type"));
    if (type != "note" || plain_name(function) != "summary") return read_event(line, type, function);
    trial.reset();
    return SummaryLine{line.at("value").dump()};
  }

  Event read_event(Members& line, const std::string& type, const std::string& function) {
    Event event{.time = line.get<Time>("time")};
    Members value(line.at("value"), R"("value")", keys);
    const Json& process = line.at("process");
    if (process.is_string() && plain_name(process.get_ref<const std::string&>()) == "nemesis") {
      if (type != "info") throw BadLine(R"(a fault's "type" must be "info")");
      value.optional("client", event.process);
      event.body = line.at("value").contains("end") ? Event::Body(FaultEnd{}) : FaultStart{.name = function};
    } else {
      line.required("process", event.process);
      event.body = blank_body(*schema, schemas, type, function);
    }
    const bool is_call = event.as<Invoke>() != nullptr || event.as<Complete>() != nullptr;
    const auto ignored = is_call ? call_fields : std::span<const std::string_view>();
    std::visit([&](auto& body) { value.fill(body, ignored); }, event.body);
    trial->admit(event);
    return event;
  }

  std::optional<TextLine> next_text() {
    for (int blank = 0;; ++blank) {
      if (blank > most_blank_lines)
        throw BadLine(fmt::format("more than {} blank lines in a row", most_blank_lines));
      ++line_number;
      const auto line = take_line(source);
      if (!line || line->text.find_first_not_of(" \t\r") != std::string_view::npos) return line;
    }
  }
};

HistoryReader::HistoryReader(TextSource source, Schemas schemas)
    : state_(std::make_unique<State>(State{std::move(source), std::move(schemas)})) {}

HistoryReader::~HistoryReader() = default;

std::optional<std::variant<Header, Event, SummaryLine>> HistoryReader::next_line() {
  const auto placed = [&](const BadLine& problem) {
    return fmt::format("{}:{}: {}", state_->source.name(), state_->line_number, problem.what());
  };
  try {
    const auto line = state_->next_text();
    if (state_->source.cut_off() && !(line && line->ended)) throw UnfinishedLine("the zstd data is cut off");
    if (!line && !state_->begun) throw UnfinishedLine("the history is empty");
    if (!line) return std::nullopt;
    return state_->read(parse(line->text, line->ended));
  } catch (const UnfinishedLine& problem) {
    throw HistoryCutOff(placed(problem));
  } catch (const BadLine& problem) {
    throw InputError(placed(problem));
  }
}

std::optional<std::variant<Header, Event>> HistoryReader::next() {
  while (auto line = next_line()) {
    if (auto* event = std::get_if<Event>(&*line)) return std::move(*event);
    if (auto* header = std::get_if<Header>(&*line)) return std::move(*header);
  }
  return std::nullopt;
}

const RunContext& HistoryReader::context() const { return state_->context; }

std::int64_t HistoryReader::line() const { return state_->line_number; }

}  // namespace lockstep::inline history
