#include "run/history_keeper.hpp"

#include "report/history_summary.hpp"

namespace lockstep::run {

HistoryKeeper::HistoryKeeper(const std::filesystem::path& path, const RunSpec& run_spec)
    : writer_(path),
      facts_(report::run_facts_json({run_spec.server.text(), terms_of(run_spec.plan)})),
      left_out_(run_spec.plan) {
  writer_.describe({facts_});
}

void HistoryKeeper::keep(const TrialResult& trial_result) {
  writer_.describe({facts_, trial_result.uncounted});
  writer_.begin_trial(trial_result.header);
  for (const Event& event : trial_result.events) writer_.write(event);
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
                                              unjudged.not_tested}));
  writer_.close();
}

}  // namespace lockstep::run
