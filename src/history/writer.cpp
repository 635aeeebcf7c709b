#include <charconv>
#include <cstring>
#include <ranges>
#include <unordered_map>

#include "base/text.hpp"
#include "history/fields.hpp"
#include "history/file.hpp"
#include "history/lines.hpp"

namespace lockstep::inline history {
namespace {

constexpr bool needs_escape(unsigned char letter) {
  return letter < 0x20 || letter == '"' || letter == '\\' || letter == 0x7f;
}

// Builds one JSON object at a time, in a buffer that it keeps: a tree for each event would slow a live run.
// Every value ends in a comma, which a closing bracket takes back.
class Emitter {
 public:
  void name_keys(const std::vector<std::string>& names) { key_names_ = names; }

  void begin_line() {
    used_ = 0;
    append("{");
  }
  std::string_view end_line() {
    close('}');
    return {line_.data(), used_ - 1};
  }

  void heading(const auto& /*field*/) {}

  // Inlined, so that a name is copied with its size known.
  [[gnu::always_inline]] void required(std::string_view name, const auto& field) {
    begin_member(name);
    put(field);
  }

  template <typename Type>
  [[gnu::always_inline]] void optional(std::string_view name, const Type& field, const Type& usual = Type()) {
    if (field != usual) required(name, field);
  }

  void added(std::string_view name, const auto& field) { optional(name, field); }
  void unsaved(const auto& /*field*/) {}
  void declared(const std::vector<Field>& fields, const auto& values) {
    for (const Field& field : fields) {
      const std::int64_t value = values.at(field.slot);
      if (value == field.usual) continue;
      begin_member(field.name);
      if (field.type == Field::Type::integer) put(value);
      if (field.type == Field::Type::flag) put(value != 0);
      if (field.type == Field::Type::key) put(static_cast<Key>(value));
      if (field.type == Field::Type::choice) put(field.choices.at(static_cast<std::size_t>(value)));
    }
  }
  void parameter(const ParameterSpec& spec, const ParameterValue& value) {
    begin_member(fields::member_name(spec));
    if (const auto* flag = std::get_if<bool>(&value)) {
      put(*flag);
    } else if (const auto* duration = std::get_if<Duration>(&value)) {
      put(*duration);
    } else if (spec.choices.empty()) {
      put(std::get<std::int64_t>(value));
    } else {
      put(spec.choices.at(static_cast<std::size_t>(std::get<std::int64_t>(value))));
    }
  }

  void begin_object(std::string_view name) {
    begin_member(name);
    append("{");
  }
  void end_object() { close('}'); }

  // In JSON, a line break can only be white space.
  void embed(std::string_view name, std::string json) {
    std::ranges::replace_if(json, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
    begin_member(name);
    append(json);
    append(",");
  }

 private:
  char* room(std::size_t size) {
    if (used_ + size > line_.size()) [[unlikely]]
      line_.resize(2 * (used_ + size));
    return line_.data() + used_;
  }
  void advance_to(const char* end) { used_ = static_cast<std::size_t>(end - line_.data()); }

  [[gnu::always_inline]] void append(std::string_view text) {
    std::memcpy(room(text.size()), text.data(), text.size());
    used_ += text.size();
  }

  [[gnu::always_inline]] void begin_member(std::string_view name) {
    char* next = room(name.size() + 3);
    *next++ = '"';
    next = std::copy_n(name.data(), name.size(), next);
    advance_to(std::copy_n("\":", 2, next));
  }

  void close(char bracket) {
    if (line_[used_ - 1] == ',') --used_;
    const std::array text = {bracket, ','};
    append({text.data(), text.size()});
  }

  void put(bool flag) { append(flag ? "true," : "false,"); }
  void put(Duration duration) { put(duration.count()); }
  void put(Key key) { put(key_names_.at(static_cast<std::size_t>(key))); }
  void put(const std::string& text) { put(std::string_view(text)); }

  void put(const JsonText& json) {
    append(json.text);
    append(",");
  }

  void put(std::signed_integral auto integer) {
    constexpr std::size_t most_digits = 20;
    char* next = room(most_digits + 1);
    next = std::to_chars(next, next + most_digits, integer).ptr;
    *next++ = ',';
    advance_to(next);
  }

  template <typename Enum>
    requires std::is_enum_v<Enum>
  void put(Enum value) {
    if constexpr (requires { names_of(value); }) {
      put(name_of(value));
    } else {
      put(number(value));
    }
  }

  template <typename Value>
  void put(const std::optional<Value>& value) {
    if (value) put(*value);
  }

  void put(const Item& item) {
    append("{");
    fields::list(*this, item);
    close('}');
  }

  void put(const std::ranges::range auto& list) {
    append("[");
    for (const auto& element : list) put(element);
    close(']');
  }

  void put(std::string_view text) {
    char* next = room(text.size() + 3);
    *next++ = '"';
    for (const char letter : text) {
      const auto code = static_cast<unsigned char>(letter);
      if (needs_escape(code) || code >= 0x80) [[unlikely]]
        return put_unusual(text);
      *next++ = letter;
    }
    advance_to(std::copy_n("\",", 2, next));
  }

  void put_unusual(std::string_view text) {
    if (!is_utf8(text)) {
      append(R"({"hex":")");
      for (const char byte : text) put_hex(byte);
      append("\"},");
      return;
    }
    append("\"");
    for (const char& letter : text) {
      if (!needs_escape(static_cast<unsigned char>(letter))) {
        append({&letter, 1});
      } else if (letter == '"' || letter == '\\' || letter == '\n') {
        append("\\");
        append({letter == '\n' ? "n" : &letter, 1});
      } else {
        append("\\u00");
        put_hex(letter);
      }
    }
    append("\",");
  }

  void put_hex(char byte) {
    constexpr std::string_view digits = "0123456789abcdef";
    append(digits.substr(static_cast<unsigned char>(byte) >> 4U, 1));
    append(digits.substr(static_cast<unsigned char>(byte) & 0xfU, 1));
  }

  std::vector<std::string> key_names_;
  std::string line_;
  std::size_t used_ = 0;
};

}  // namespace

struct HistoryWriter::State {
  LineSink sink;
  Emitter json;
  std::int64_t index = 0;
  std::optional<Time> time;  // of the last line
  RunContext context;
  std::unordered_map<FaultId, std::string> fault_names;  // of those that have not ended

  void begin_value(const auto& process, std::string_view type, std::string_view function) {
    json.required("process", process);
    json.required("type", type);
    json.required("f", function);
    json.begin_object("value");
  }

  void begin_fault(Process faulted, std::string_view name) {
    begin_value(std::string_view("nemesis"), "info", name);
    json.optional("client", faulted);
  }

  void begin(Process process, const Invoke& invoke) {
    begin_value(process, "invoke", name_of(invoke.call.op));
  }

  void begin(Process process, const Complete& complete) {
    begin_value(process, name_of(complete.outcome), name_of(complete.call.op));
  }

  void begin(Process process, const FaultStart& start) {
    fault_names[start.id] = start.name;
    begin_fault(process, start.name);
  }

  void begin(Process process, const FaultEnd& end) {
    const auto started = fault_names.extract(end.id);
    if (!started) throw std::logic_error("a fault ends that has not started");
    begin_fault(process, started.mapped());
  }

  void begin(Process process, const Note& note) { begin_value(process, "note", note.spec->name); }
  template <typename Kind>
  void begin(Process process, const Kind& /*note*/) {
    begin_value(process, "note", Kind::note_name);
  }
};

HistoryWriter::HistoryWriter(const std::filesystem::path& path)
    : state_(std::make_unique<State>(State{.sink = LineSink(path)})) {}

HistoryWriter::~HistoryWriter() {
  try {
    close();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever wants to know calls close()
  }
}

void HistoryWriter::describe(RunContext context) { state_->context = std::move(context); }

void HistoryWriter::begin_trial(const Header& header) {
  state_->time = Time();
  state_->index = 0;
  state_->fault_names.clear();
  Emitter& json = state_->json;
  json.name_keys(header.rules.keys);
  json.begin_line();
  json.required("format", history_format);
  json.required("trial", header.trial);
  json.required("epoch_ms", header.epoch_ms);
  json.embed("scenario", header.scenario_json);
  if (!state_->context.run_json.empty()) json.embed("run", state_->context.run_json);
  json.optional("regression", state_->context.regression);
  json.begin_object("rules");
  const Rules& rules = header.rules;
  json.required("workload", rules.schema->name);
  fields::list(json, rules);
  for (const ParameterSpec& spec : rules.schema->parameters) {
    const ParameterValue& value = rules.parameters[spec];
    if (spec.in_history && (spec.needed || value != spec.fallback)) json.parameter(spec, value);
  }
  json.end_object();
  state_->sink.write(json.end_line());
}

void HistoryWriter::write(const Event& event) {
  Emitter& json = state_->json;
  json.begin_line();
  json.required("index", state_->index);
  json.required("time", event.time);
  std::visit(
      [&](const auto& body) {
        state_->begin(event.process, body);
        fields::list(json, body);
      },
      event.body);
  json.end_object();
  state_->sink.write(json.end_line());
  ++state_->index;
  state_->time = event.time;
}

// It has an event's members, so that whoever reads those need not know of it.
void HistoryWriter::summarise(std::string json) {
  if (!state_->time) return;
  Emitter& line = state_->json;
  line.begin_line();
  line.required("index", state_->index);
  line.required("time", *state_->time);
  line.required("process", Process::harness);
  line.required("type", std::string_view("note"));
  line.required("f", std::string_view("summary"));
  line.embed("value", std::move(json));
  state_->sink.write(line.end_line());
}

void HistoryWriter::close() { state_->sink.close(); }

}  // namespace lockstep::inline history
