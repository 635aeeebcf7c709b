// The reader of EDN and JSON, and the models behind it.
// Needs: base/text.cpp base/time.cpp base/typed.cpp os/interrupt.cpp os/sudden_exit.cpp os/input_file.cpp
// Needs: history/source.cpp check/linear/*.cpp check/jepsen/*.cpp -lzstd

#include "fuzz/jepsen_input.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  lockstep::jepsen::read_and_judge(std::string(data, data + size));
  return 0;
}
