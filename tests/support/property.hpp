#pragma once

#include <cstdlib>
#include <sstream>

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace lockstep::testing {

// Runs a RapidCheck property under a fixed seed, so that it cannot flake. For a deeper search, set
// PROPERTY_SEED, and PROPERTY_SCALE to multiply the cases.
template <typename Property>
void check_property(int cases, Property&& property) {
  const auto setting = [](const char* name) {
    const char* text = std::getenv(name);
    return text == nullptr ? 1 : std::stoi(text);
  };
  rc::detail::TestParams params;
  params.seed = static_cast<std::uint64_t>(setting("PROPERTY_SEED"));
  params.maxSuccess = cases * setting("PROPERTY_SCALE");
  const auto result =
      rc::detail::checkTestable(std::forward<Property>(property), rc::detail::TestMetadata{}, params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

// These draw from the property that is running. A smaller seed makes no simpler case, so it is not shrunk.
inline std::uint64_t drawn_seed() {
  return *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()));
}

inline std::int64_t between(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

inline std::int64_t below(std::int64_t bound) { return between(0, bound - 1); }

}  // namespace lockstep::testing
