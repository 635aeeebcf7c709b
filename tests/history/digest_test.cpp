#include <set>

#include <gtest/gtest.h>

#include "history/event.hpp"
#include "history/fields.hpp"
#include "history/samples.hpp"

namespace lockstep {
namespace {

// Changes the one field that it meets after skipping so many.
struct Spoiler {
  int skip = 0;

  void heading(auto& field) {
    if (skip-- == 0) spoil(field);
  }
  void required(std::string_view /*name*/, auto& field) { heading(field); }
  void optional(std::string_view /*name*/, auto& field, const auto&... /*usual*/) { heading(field); }
  void added(std::string_view /*name*/, auto& field) { heading(field); }

  void declared(const std::vector<Field>& fields, auto& values) {
    for (const Field& field : fields) {
      if (skip-- == 0) values.at(field.slot) ^= 1;
    }
  }
  void unsaved(auto& /*field*/) {}

  template <typename Type>
  static void spoil(Type& field) {
    field = field == Type() ? unusual<Type>() : Type();
  }

  template <typename Type>
  static Type unusual() {
    if constexpr (std::is_same_v<Type, bool>) return true;
    ADD_FAILURE() << "a sample leaves a field at its default";
    return Type();
  }
};

std::uint64_t hash_of(Event::Body body) { return hash_event(0, {.body = std::move(body)}); }

TEST(Digest, EveryFieldOfEveryKindChangesIt) {
  const auto events = testing::every_kind_of_event();
  ASSERT_EQ(events.size(), std::variant_size_v<Event::Body>);
  int changes = 0;
  for (const Event& event : events) {
    for (int field = 0;; ++field, ++changes) {
      Event changed = event;
      Spoiler spoiler{field};
      std::visit([&](auto& body) { fields::list(spoiler, body); }, changed.body);
      if (spoiler.skip >= 0) break;
      EXPECT_NE(hash_event(0, changed), hash_event(0, event)) << event.body.index() << ", field " << field;
    }
  }
  EXPECT_EQ(changes, 74);
}

TEST(Digest, TimeProcessKindAndThePastChangeIt) {
  const std::set<std::uint64_t> hashes{
      hash_of(Lost{}),
      hash_of(Quiet{}),
      hash_event(1, {.body = Lost{}}),
      hash_event(0, {.time = Time(1), .body = Lost{}}),
      hash_event(0, {.process = Process{1}, .body = Lost{}}),
  };
  EXPECT_EQ(hashes.size(), 5);
}

TEST(Digest, TellsNearTwinsApart) {
  EXPECT_NE(hash_of(Exchange{.words = {"ab", "c"}}), hash_of(Exchange{.words = {"a", "bc"}}));
  EXPECT_NE(hash_of(Received{.message = "a"}), hash_of(Received{.message = std::string("a\0", 2)}));
  EXPECT_NE(hash_of(Received{.message = "123456789a"}), hash_of(Received{.message = "123456789b"}));
  EXPECT_NE(hash_of(Complete{.fence = 0}), hash_of(Complete{}));
  EXPECT_NE(hash_of(Complete{.fence = 1}), hash_of(Complete{.value = 1}));
  const auto order = [](Item item) { return hash_of(Invoke{{.items = {item}}}); };
  EXPECT_NE(order({Key{0}, 1}), order({Key{0}, 2}));
  EXPECT_NE(order({Key{0}, 1}), order({Key{1}, 1}));
}

// A stored history keeps its digest, on any machine and in any release.
TEST(Digest, IsTheSameEverywhere) {
  std::uint64_t state = 0;
  for (const Event& event : testing::stored_events()) state = hash_event(state, event);
  EXPECT_EQ(state, 1303020903029173963U);
}

}  // namespace
}  // namespace lockstep
