#include <deque>
#include <span>

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/json_limits.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "history/coherence.hpp"
#include "history/fields.hpp"
#include "history/file.hpp"
#include "history/lines.hpp"
#include "history/members.hpp"

namespace lockstep::inline history {
namespace {

using namespace reading;

constexpr JsonLimits line_limits{.depth = 512, .values = 2'000'000};
constexpr int most_blank_lines = 1 << 16;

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

// Format 1 lets a trial have calls and notes of other workloads than its own.
Op op_named(const Schema& schema, const Schemas& all, std::string_view name) {
  if (const auto exact = schema.find_op(name)) return *exact;
  for (const Schema* other : all) {
    const auto foreign = other->find_op(name);
    if (foreign && !(*foreign)->declared_in_lua) return *foreign;
  }
  const std::vector<Op> ops = schema.ops_with_common();
  return ops.at(index_named("function", name, each_name(ops)));
}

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
  OwnSchema own_schema;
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
    static const Json::json_pointer own_file("/scenario/workload/text");
    const Schema* own = own_schema && json.contains(own_file) ? own_schema(header.scenario_json) : nullptr;
    header.rules =
        read_rules(Members(line.at("rules"), R"("rules")", keys), own == nullptr ? schemas : Schemas{own});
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

HistoryReader::HistoryReader(TextSource source, Schemas schemas, OwnSchema own_schema)
    : state_(std::make_unique<State>(State{std::move(source), std::move(schemas), std::move(own_schema)})) {}

HistoryReader::~HistoryReader() = default;

std::optional<std::variant<Header, Event, SummaryLine>> HistoryReader::next() {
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

const RunContext& HistoryReader::context() const { return state_->context; }

std::int64_t HistoryReader::line() const { return state_->line_number; }

}  // namespace lockstep::inline history
