#pragma once

#include <gmock/gmock.h>

#include "base/errors.hpp"
#include "check/jepsen/judgement.hpp"
#include "check/jepsen/reader.hpp"

namespace lockstep::jepsen {

struct Loaded {
  explicit Loaded(std::string text) {
    TextSource source("h", std::move(text));
    read(source, history);
  }

  linear::Budget budget{linear::no_limits};
  History history{"h", budget};
};

inline Judgement checked(std::string text, ModelName model = ModelName::cas_register,
                         const Start& start = {}) {
  Loaded loaded(std::move(text));
  return judge(loaded.history, model, loaded.budget, start);
}

inline std::string complaint(std::string text, ModelName model = ModelName::cas_register) {
  try {
    checked(std::move(text), model);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

inline std::string entry(int process, const std::string& type, const std::string& f,
                         const std::string& value) {
  return "{:process " + std::to_string(process) + ", :type :" + type + ", :f :" + f + ", :value " + value +
         "}\n";
}

inline std::string json_call(const std::string& f, const std::string& value, const std::string& result = "") {
  const std::string rest = R"(", "process": 0, "f": ")" + f + R"(", "value": )";
  return R"({"type": "invoke)" + rest + value + "}\n" + R"({"type": "ok)" + rest +
         (result.empty() ? value : result) + "}\n";
}

// A call that overlaps no other.
inline std::string call(int process, const std::string& f, const std::string& value,
                        const std::string& result = "") {
  return entry(process, "invoke", f, value) + entry(process, "ok", f, result.empty() ? value : result);
}

}  // namespace lockstep::jepsen
