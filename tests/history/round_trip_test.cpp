#include <limits>

#include "history/compact_log.hpp"
#include "history/fields.hpp"
#include "history/samples.hpp"
#include "history/scratch.hpp"
#include "support/property.hpp"

namespace lockstep {
namespace {

using testing::below;
using testing::Trial;

constexpr int key_count = 3;

std::string hostile_text() {
  static const std::vector<std::string> pieces{"a",
                                               "\"",
                                               "\\",
                                               "\n",
                                               "\r",
                                               "\x01",
                                               "\x7f",
                                               {'\0'},
                                               "é",
                                               "💥",
                                               "\u2028",
                                               "\xff",
                                               "\xc0\x80",
                                               "\xed\xa0\x80",
                                               "\xf4\x90\x80\x80",
                                               "\xe2\x82",
                                               "\x80",
                                               "\\u0041",
                                               "[{:",
                                               R"({"hex":"41"})"};
  std::string text;
  for (auto count = below(4); count > 0; --count) text += *rc::gen::elementOf(pieces);
  return text;
}

// Gives each field its default or a random value.
struct Scrambler {
  std::vector<Op> ops;

  void heading(auto& field) { draw(field); }
  void required(std::string_view /*name*/, auto& field) { draw(field); }
  template <typename Field>
  void optional(std::string_view /*name*/, Field& field, const Field& usual = Field()) {
    field = usual;
    if (below(2) == 0) draw(field);
  }
  void added(std::string_view name, auto& field) { optional(name, field); }
  void declared(const std::vector<Field>& fields, auto& values) {
    values = {};
    for (const Field& field : fields) {
      std::int64_t& value = values.at(field.slot);
      if (field.type == Field::Type::integer) draw(value);
      if (field.type == Field::Type::flag) value = below(2);
      if (field.type == Field::Type::key) value = below(key_count);
      if (field.type == Field::Type::choice) value = below(std::ssize(field.choices));
      if (field.usual && below(2) == 0) value = *field.usual;
    }
  }
  void unsaved(auto& /*field*/) {}

  template <typename Field>
  void draw(Field& field) {
    using Limits = std::numeric_limits<std::int64_t>;
    if constexpr (std::is_same_v<Field, bool>) {
      field = below(2) == 0;
    } else if constexpr (std::is_same_v<Field, Op>) {
      field = *rc::gen::elementOf(ops);
    } else if constexpr (std::is_same_v<Field, Key>) {
      field = static_cast<Key>(below(key_count));
    } else if constexpr (std::is_same_v<Field, Duration>) {
      field = *rc::gen::element(-never, Duration(0), Duration(1234567), never);
    } else if constexpr (std::is_same_v<Field, std::string>) {
      field = hostile_text();
    } else if constexpr (std::is_same_v<Field, JsonText>) {
      field.text =
          *rc::gen::element<std::string>("true", "-1.5", R"("é\n")", R"({"a":[1,{"hex":"41"}],"b":[]})");
    } else if constexpr (std::is_same_v<Field, Item>) {
      fields::list(*this, field);
    } else if constexpr (requires { names_of(field); }) {
      field = static_cast<Field>(below(std::ssize(names_of(field))));
    } else if constexpr (std::is_same_v<Field, int>) {
      field = static_cast<int>(below(9));
    } else if constexpr (std::is_scalar_v<Field>) {
      field = Field{*rc::gen::element<std::int64_t>(Limits::min(), -1, 0, 1, 42, Limits::max())};
    } else if constexpr (requires { field.has_value(); }) {
      draw(field.emplace());
    } else {
      field.resize(static_cast<std::size_t>(below(3)));
      for (auto& element : field) draw(element);
    }
  }
};

// Ties the random events together as far as a reader demands.
void make_coherent(std::vector<Event>& events) {
  Event& invocation = events.front();
  Call& call = std::get<Invoke>(invocation.body).call;
  call.items.resize(std::max<std::size_t>(call.op->fewest_items, 1));
  if (call.op->subject != OpSpec::Subject::any) call.subject = std::max<std::int64_t>(call.subject, 1);
  FaultId fault{};
  for (Event& event : events) {
    if (auto* complete = std::get_if<Complete>(&event.body)) {
      complete->call = call;
      complete->started = invocation.time;
      event.process = invocation.process;
    }
    if (const auto* start = event.as<FaultStart>()) fault = start->id;
    if (auto* end = std::get_if<FaultEnd>(&event.body)) end->id = fault;
  }
}

// Has the operations and notes of all workloads. Of two with one name, a reader would find only the first.
const Schema& merged_schema() {
  static const Schema schema = [] {
    Schema merged{.name = "merged"};
    for (const Schema* each : all_schemas()) {
      std::ranges::copy_if(each->ops, std::back_inserter(merged.ops),
                           [&](Op op) { return !merged.find_op(op->name); });
      merged.notes.insert(merged.notes.end(), each->notes.begin(), each->notes.end());
    }
    return merged;
  }();
  return schema;
}

Trial random_trial() {
  Trial trial{
      .header = {.trial = below(1000), .epoch_ms = below(1LL << 42), .rules = {.schema = &merged_schema()}},
      .events = testing::every_kind_of_event()};
  for (int key = 0; key < key_count; ++key)
    trial.header.rules.keys.push_back(hostile_text() + std::to_string(key));
  Scrambler scrambler{merged_schema().ops_with_common()};
  for (Event& event : trial.events) {
    event.process = static_cast<Process>(below(3));
    std::visit([&](auto& body) { fields::list(scrambler, body); }, event.body);
  }
  make_coherent(trial.events);
  return trial;
}

TEST(CompactLog, GivesBackEveryKindOfEvent) {
  testing::check_property(100, [&] {
    const std::vector<Event> events = random_trial().events;
    CompactLog log;
    for (const Event& event : events) log.append(event);
    const bool same = log.events() == events;
    RC_ASSERT(same);
  });
}

TEST(CompactLog, KeepsTheLatestEventsOfAnySize) {
  CompactLog log;
  std::vector<Event> events;
  for (std::size_t index = 0; index < 3000; ++index) {
    const std::size_t size = index % 700 == 0 ? 200'000 : index % 300;
    events.push_back({.time = Time(index), .body = Received{.message = std::string(size, 'x')}});
    log.append(events.back());
    if (index % 500 == 499) log.keep_last(400);
  }
  ASSERT_GE(log.size(), 400);
  ASSERT_LT(log.size(), 1000);
  EXPECT_TRUE(log.events() == std::vector(events.end() - static_cast<int>(log.size()), events.end()));
}

class RoundTrip : public ::testing::TestWithParam<const char*> {};

TEST_P(RoundTrip, EveryKindOfEventSurvivesWithHostileBytes) {
  const testing::ScratchFile file(GetParam());
  testing::check_property(100, [&] {
    const std::vector<Trial> written{random_trial(), random_trial()};
    testing::write_trials(file.path, written);
    const auto read = testing::read_trials(file.path, {&merged_schema()});
    RC_ASSERT(read.size() == written.size());
    for (std::size_t i = 0; i < read.size(); ++i) {
      const bool same = read[i].header.trial == written[i].header.trial &&
                        read[i].header.epoch_ms == written[i].header.epoch_ms &&
                        read[i].header.rules == written[i].header.rules &&
                        read[i].events == written[i].events;
      RC_ASSERT(same);
    }
  });
}

TEST_P(RoundTrip, LinesMayBeLongerThanBlocksAndStraddleThem) {
  const testing::ScratchFile file(GetParam());
  Trial trial;
  std::uint32_t noise = 1;
  for (std::size_t size = 1; size < 500'000; size += size / 3 + 1) {
    std::string message(size, ' ');
    for (char& byte : message) byte = static_cast<char>((noise = noise * 1664525 + 1013904223) >> 24U);
    trial.events.push_back({.body = Received{.message = message}});
    trial.events.push_back({.body = Received{.message = std::string(size, 'x')}});
  }
  testing::write_trials(file.path, {trial});
  EXPECT_TRUE(testing::read_trials(file.path).at(0).events == trial.events);
}

TEST_P(RoundTrip, AWriterThatIsNotClosedLeavesAReadableFile) {
  const testing::ScratchFile file(GetParam());
  {
    HistoryWriter writer(file.path);
    writer.begin_trial(Trial().header);
    writer.write({.body = Crashed{}});
  }
  EXPECT_EQ(testing::read_trials(file.path).at(0).events.size(), 1);
}

INSTANTIATE_TEST_SUITE_P(History, RoundTrip, ::testing::Values("trip.jsonl", "trip.jsonl.zst"),
                         [](const auto& info) { return info.index == 0 ? "plain" : "zstd"; });

}  // namespace
}  // namespace lockstep
