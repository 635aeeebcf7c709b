#pragma once

#include "history/event.hpp"

namespace lockstep::inline history {

// A note that the code under test has reported by itself, such as that its worker has started a task.
struct Reported {
  const NoteSpec* spec = nullptr;
  std::int64_t subject = 0;
  Key key{};
  CallId call{};  // the client's latest, to which its commands in the background belong
  Time until{};   // the end of its lease, if the note has one

  // For NoteSpec::fields. `subject` is also the name under which an adapter gives it.
  static std::vector<Field> fields(std::string_view subject, bool leased) {
    std::vector<Field> all = {{subject, 0, Field::Type::integer, std::nullopt},
                              {"key", 1, Field::Type::key, std::nullopt},
                              {"call", 2}};
    if (leased) all.push_back({"until", lease_slot, Field::Type::integer, std::nullopt});
    return all;
  }
  static bool is_leased(const NoteSpec& spec) { return spec.fields.size() > lease_slot; }

  static Reported in(const Note& note) {
    const auto& values = note.values;
    return {note.spec, values[0], static_cast<Key>(values[1]), CallId{values[2]},
            std::clamp(Time(values[lease_slot]), -never, never)};
  }
  static std::optional<Reported> of(const Event& event) {
    const auto* note = event.as<Note>();
    return note == nullptr || note->spec->about == nullptr ? std::nullopt : std::optional(in(*note));
  }

  [[nodiscard]] Note note() const { return {spec, {subject, number(key), number(call), until.count()}}; }
  [[nodiscard]] bool is(const NoteSpec& kind) const { return spec == &kind; }
  // "task7 started"
  [[nodiscard]] std::string text() const {
    return subject_text(*spec->about, subject) + " " + std::string(spec->name);
  }

 private:
  static constexpr std::size_t lease_slot = 3;
};

}  // namespace lockstep::inline history
