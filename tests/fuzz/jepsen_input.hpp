#pragma once

#include "base/errors.hpp"
#include "check/jepsen/judgement.hpp"
#include "check/jepsen/reader.hpp"

namespace lockstep::jepsen {

// Any bytes must end in a refusal or a verdict, under every model.
inline void read_and_judge(std::string bytes) {
  linear::Budget budget({.time = std::chrono::seconds(1)});
  TextSource source("input", std::move(bytes));
  History history(source.name(), budget);
  for (std::size_t model = 0; model < names_of(ModelName{}).size(); ++model) {
    bool readable = model > 0;
    try {
      if (model == 0) read(source, history);
      readable = true;
      judge(history, static_cast<ModelName>(model), budget);
    } catch (const InputError&) {
      if (!readable) return;
    } catch (const linear::OutOfBudget&) {
      return;
    }
  }
}

}  // namespace lockstep::jepsen
