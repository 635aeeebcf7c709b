#include "run/history_keeper.hpp"

#include "report/history_summary.hpp"

namespace lockstep {

HistoryKeeper::HistoryKeeper(const std::filesystem::path& path, const Assignment& assignment)
    : writer_(path),
      facts_(run_facts_json({assignment.server.text(), terms_of(assignment.plan)})),
      left_out_(assignment.plan) {
  writer_.describe({facts_});
}

void HistoryKeeper::keep(const Played& played) {
  writer_.describe({facts_, played.uncounted});
  writer_.begin_trial(played.header);
  for (const Event& event : played.events) writer_.write(event);
  writer_.describe({facts_});
}

void HistoryKeeper::close(const Evidence& evidence, const RunReport& unjudged, Shard shard) {
  Evidence left_out = left_out_.evidence;
  left_out.gaps = evidence.gaps;
  for (std::size_t fault = 0; fault < left_out.strikes.size(); ++fault) {
    if (evidence.strikes.at(fault).count > 0) left_out.strikes[fault].complaint.clear();
  }
  writer_.summarise(run_summary_json({std::move(left_out),
                                      unjudged.notes,
                                      unjudged.interrupted,
                                      shard.count,
                                      {shard.index},
                                      unjudged.not_tested}));
  writer_.close();
}

}  // namespace lockstep
