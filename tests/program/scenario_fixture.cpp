#include "program/scenario_fixture.hpp"

#include "history/file.hpp"

namespace lockstep::testing {

Ran ScenarioTest::run(const std::string& scenario, const Words& flags) {
  write("test.toml", scenario);
  Words arguments = {"run", "test.toml", "--jobs", "1"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return lockstep(arguments);
}

void ScenarioTest::write_lock(const std::string& acquire, const std::string& more_fields) const {
  write("mine.lua", "return { workload = 'lock', acquire = function(c, lock)\n" + acquire +
                        "\nend, release = function(c, lock) c:call('DEL', lock.key) end,\n" + more_fields +
                        "}");
}

std::vector<Event> ScenarioTest::history() const {
  HistoryReader reader(TextSource(folder() / "lockstep-out" / first_run()["history"].get<std::string>()),
                       all_schemas());
  std::vector<Event> events;
  while (auto line = reader.next()) {
    if (auto* event = std::get_if<Event>(&*line)) events.push_back(std::move(*event));
  }
  return events;
}

std::string WorldTest::sized(int trials, int iterations, const std::string& at_least) {
  return live() ? "mode = 'live'\nduration = '" + at_least +
                      "'\nmin_injections = 0\nmin_iterations = " + std::to_string(iterations) + "\n"
                : "trials = " + std::to_string(trials) + "\n";
}

}  // namespace lockstep::testing
