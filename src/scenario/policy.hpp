#pragma once

#include <filesystem>

#include "check/suite.hpp"
#include "history/rules.hpp"
#include "scenario/value.hpp"
#include "workload/settings.hpp"
#include "workload/workload.hpp"

namespace lockstep::scenario {

// Every list of checks is kept in the order in which reports show them, each once.
std::vector<std::string> in_report_order(const std::vector<std::string>& checks);

// A list of checks of that workload.
std::vector<std::string> read_checks(const Value& list, const Workload& workload);

// `require` and [tolerate]. `folder` is where the scenario lies.
Policy read_policy(const Value& root, const Workload& workload, const std::filesystem::path& folder);

std::vector<Threshold> read_gates(const Value& table, const Workload& workload);

}  // namespace lockstep::scenario
