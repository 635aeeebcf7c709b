#pragma once

#include <filesystem>
#include <string>

#include "history/file.hpp"
#include "support/scratch_folder.hpp"
#include "support/workloads.hpp"

namespace lockstep::testing {

// A file that goes when the test ends.
struct ScratchFile {
  explicit ScratchFile(const std::string& name) : path(folder.path() / name) {}

  ScratchFolder folder;
  std::filesystem::path path;
};

struct Trial {
  Header header{.rules = {.schema = &lock::schema}};
  std::vector<Event> events;
};

inline void write_trials(const std::filesystem::path& path, const std::vector<Trial>& trials) {
  HistoryWriter writer(path);
  for (const Trial& trial : trials) {
    writer.begin_trial(trial.header);
    for (const Event& event : trial.events) writer.write(event);
  }
  writer.close();
}

inline std::vector<Trial> read_trials(const std::filesystem::path& path,
                                      const Schemas& schemas = all_schemas()) {
  std::vector<Trial> trials;
  HistoryReader reader(TextSource(path), schemas);
  while (const auto line = reader.next()) {
    if (const auto* header = std::get_if<Header>(&*line)) {
      trials.push_back({*header});
    } else if (const auto* event = std::get_if<Event>(&*line)) {
      trials.back().events.push_back(*event);
    }
  }
  return trials;
}

}  // namespace lockstep::testing
