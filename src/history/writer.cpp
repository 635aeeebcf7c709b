#include <charconv>
#include <ranges>
#include <unordered_map>

#include <boost/locale/utf.hpp>

#include "history/fields.hpp"
#include "history/file.hpp"
#include "history/lines.hpp"

namespace lockstep {
namespace {

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const auto* next = text.begin(); next != text.end();) {
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.end());
    if (code == utf::illegal || code == utf::incomplete) return false;
  }
  return true;
}

constexpr auto needs_escape = [](unsigned char letter) {
  return letter < 0x20 || letter == '"' || letter == '\\' || letter == 0x7f;
};

// Builds one JSON object at a time, in a buffer that it keeps: a tree for each event would slow a live run.
class Emitter {
 public:
  void name_keys(const std::vector<std::string>& names) { key_names_ = names; }

  void begin_line() { line_ = '{'; }
  std::string_view end_line() { return line_ += '}'; }

  void heading(const auto& /*field*/) {}

  void required(std::string_view name, const auto& field) {
    begin_member(name);
    put(field);
  }

  template <typename Field>
  void optional(std::string_view name, const Field& field, const Field& usual = Field()) {
    if (field != usual) required(name, field);
  }

  void added(std::string_view name, const auto& field) { optional(name, field); }

  void begin_object(std::string_view name) {
    begin_member(name);
    line_ += '{';
  }
  void end_object() { line_ += '}'; }

  // In JSON, a line break can only be white space.
  void embed(std::string_view name, std::string_view json) {
    begin_member(name);
    for (const char letter : json) line_ += letter == '\n' || letter == '\r' ? ' ' : letter;
  }

 private:
  void separate() {
    if (line_.back() != '{' && line_.back() != '[') line_ += ',';
  }

  void begin_member(std::string_view name) {
    separate();
    line_ += '"';
    line_ += name;
    line_ += "\":";
  }

  void put(bool flag) { line_ += flag ? "true" : "false"; }
  void put(Duration duration) { put(duration.count()); }
  void put(Key key) { put(key_names_.at(static_cast<std::size_t>(key))); }
  void put(const std::string& text) { put(std::string_view(text)); }

  void put(std::signed_integral auto integer) {
    std::array<char, 20> digits{};
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), integer).ptr;
    line_.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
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
    line_ += '{';
    fields::list(*this, item);
    line_ += '}';
  }

  void put(const std::ranges::range auto& list) {
    line_ += '[';
    for (const auto& element : list) {
      separate();
      put(element);
    }
    line_ += ']';
  }

  void put(std::string_view text) {
    if (!is_utf8(text)) {
      line_ += R"({"hex":")";
      for (const char byte : text) put_hex(byte);
      line_ += "\"}";
      return;
    }
    line_ += '"';
    while (true) {
      const auto plain = static_cast<std::size_t>(std::ranges::find_if(text, needs_escape) - text.begin());
      line_ += text.substr(0, plain);
      if (plain == text.size()) break;
      put_escaped(text[plain]);
      text.remove_prefix(plain + 1);
    }
    line_ += '"';
  }

  void put_escaped(char letter) {
    line_ += '\\';
    if (letter == '"' || letter == '\\') {
      line_ += letter;
    } else if (letter == '\n') {
      line_ += 'n';
    } else {
      line_ += "u00";
      put_hex(letter);
    }
  }

  void put_hex(char byte) {
    constexpr std::string_view digits = "0123456789abcdef";
    line_ += digits[static_cast<unsigned char>(byte) >> 4U];
    line_ += digits[static_cast<unsigned char>(byte) & 0xfU];
  }

  std::vector<std::string> key_names_;
  std::string line_;
};

}  // namespace

struct HistoryWriter::State {
  LineSink sink;
  Emitter json;
  std::int64_t index = 0;
  std::unordered_map<FaultId, std::string> fault_names;  // of those that have not ended

  void begin_value(const auto& process, std::string_view type, std::string_view function) {
    json.required("process", process);
    json.required("type", type);
    json.required("f", function);
    json.begin_object("value");
  }

  void begin_fault(Process struck, std::string_view name) {
    begin_value(std::string_view("nemesis"), "info", name);
    json.optional("client", struck);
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

  template <typename Note>
  void begin(Process process, const Note& /*note*/) {
    static_assert(!fields::note_name<Note>.empty());
    begin_value(process, "note", fields::note_name<Note>);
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

void HistoryWriter::begin_trial(const Header& header) {
  state_->index = 0;
  state_->fault_names.clear();
  Emitter& json = state_->json;
  json.name_keys(header.rules.keys);
  json.begin_line();
  json.required("format", history_format);
  json.required("trial", header.trial);
  json.required("epoch_ms", header.epoch_ms);
  json.embed("scenario", header.scenario_json);
  json.begin_object("rules");
  fields::list(json, header.rules);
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
}

void HistoryWriter::close() { state_->sink.close(); }

}  // namespace lockstep
