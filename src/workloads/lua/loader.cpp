#include "workloads/lua/loader.hpp"

#include <list>
#include <ranges>

#include <fmt/format.h>

#include "base/text.hpp"
#include "workloads/lua/definition.hpp"
#include "workloads/lua/embedded.hpp"

namespace lockstep::inline workloads::in_lua {
namespace {

struct Loaded {
  std::mutex mutex;
  std::list<Definition> definitions;
};

Loaded& loaded() {
  static Loaded all;
  return all;
}

}  // namespace

std::vector<const Workload*> built_in() {
  static const std::array<Definition, 2> definitions = {
      Definition({"workloads/cache.lua", std::string(embedded::cache)}, true, {}),
      Definition({"workloads/idempotency.lua", std::string(embedded::idempotency)}, true, {})};
  return {&definitions[0].workload(), &definitions[1].workload()};
}

const Workload& load(const WorkloadFile& file, const std::vector<std::string>& taken_names) {
  constexpr std::size_t largest = std::size_t{256} << 10U;
  // Each replay file and each trial of a history holds it, in JSON.
  if (file.text.size() > largest)
    throw InputError(fmt::format("{}: a workload may have {} KiB", printable(file.name), largest >> 10U));
  std::size_t number = 0;
  for (const auto line : std::views::split(file.text, '\n')) {
    ++number;
    if (!is_utf8({line.begin(), line.end()}))
      throw InputError(
          fmt::format("{}:{}: this is not UTF-8; save the file as UTF-8", printable(file.name), number));
  }

  const std::lock_guard lock(loaded().mutex);
  for (const Definition& definition : loaded().definitions) {
    if (definition.workload().file == file) return definition.workload();
  }
  return loaded().definitions.emplace_back(file, false, taken_names).workload();
}

const Workload* loaded_with(const Schema& schema) {
  const std::lock_guard lock(loaded().mutex);
  for (const Definition& definition : loaded().definitions) {
    if (definition.workload().schema == &schema) return &definition.workload();
  }
  return nullptr;
}

}  // namespace lockstep::inline workloads::in_lua
