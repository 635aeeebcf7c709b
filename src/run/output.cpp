#include "run/output.hpp"

#include <cerrno>

#include <fmt/format.h>
#include <unistd.h>

#include "base/errors.hpp"
#include "report/history_summary.hpp"

namespace lockstep::run {
namespace fs = std::filesystem;
namespace {

std::string safe_name(std::string_view text) {
  constexpr std::size_t longest = 60;
  if (text.ends_with(".lua")) text.remove_suffix(4);
  std::string name;
  for (const char letter : text.substr(text.size() - std::min(text.size(), longest))) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  return name.empty() ? "run" : name;
}

}  // namespace

Output::Output(fs::path folder) : folder_(std::move(folder)) {
  if (folder_.empty()) folder_ = ".";
  // Reports print commands with paths in it, where a leading dash would read as a flag.
  if (folder_.string().starts_with('-')) folder_ = "." / folder_;
  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error && access(folder_.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (!error) return;
  const std::string message =
      fmt::format("--out: cannot write into {}: {}", folder_.string(), error.message());
  if (error.value() == ENOSPC || error.value() == EDQUOT) throw EnvironmentError(message);
  throw InputError(message);
}

std::string Output::reserve_name(const std::string& scenario, const std::string& recipe) {
  const std::string base = safe_name(scenario) + "." + safe_name(recipe);
  std::string name = base;
  for (int copy = 2; !names_.insert(name).second; ++copy) name = fmt::format("{}-{}", base, copy);
  return name;
}

void Output::discard(const std::string& name) {
  names_.erase(name);
  for (const char* kind : {"histories", "replays"}) {
    std::error_code ignored;
    for (const fs::path& file : fs::directory_iterator(folder_ / kind, ignored)) {
      if (file.filename().string().starts_with(name + ".")) fs::remove(file, ignored);
    }
  }
}

fs::path Output::place(const std::string& relative) const {
  fs::path file = folder_ / relative;
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  if (error)
    throw EnvironmentError(fmt::format("cannot make {}: {}", file.parent_path().string(), error.message()));
  return file;
}

HistoryKeeper::HistoryKeeper(const std::filesystem::path& path, const RunSpec& spec)
    : writer_(path),
      facts_(report::run_facts_json({spec.server.text(), terms_of(spec.plan)})),
      sources_(spec.plan.policy.sources),
      left_out_(spec.plan) {
  writer_.describe({facts_});
}

void HistoryKeeper::keep(const TrialResult& result) {
  // A digest is a sum, so with this the history gives the run's.
  if (result.replaced_hash && !result.uncounted)
    left_out_.evidence.digest += *result.replaced_hash - result.hash;
  writer_.describe({facts_, result.uncounted});
  writer_.begin_trial(result.header);
  for (const Event& event : result.events) writer_.write(event);
  writer_.describe({facts_});
}

void HistoryKeeper::close(const Evidence& evidence, const RunReport& unjudged, report::Shard shard) {
  Evidence left_out = left_out_.evidence;
  left_out.gaps = evidence.gaps;
  for (std::size_t fault = 0; fault < left_out.injections.size(); ++fault) {
    if (evidence.injections.at(fault).count > 0) left_out.injections[fault].complaint.clear();
  }
  writer_.summarise(report::run_summary_json({std::move(left_out),
                                              unjudged.notes,
                                              unjudged.interrupted,
                                              shard.count,
                                              {shard.index},
                                              unjudged.not_tested,
                                              unjudged.load_detail,
                                              sources_}));
  writer_.close();
}

}  // namespace lockstep::run
