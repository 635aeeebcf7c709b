// The reader of Jepsen's log lines, and the models behind it.
// Needs: base/text.cpp base/time.cpp base/interrupt.cpp base/sudden_exit.cpp base/input_file.cpp
// Needs: base/typed.cpp history/source.cpp linear/*.cpp jepsen/*.cpp -lzstd

#include "fuzz/jepsen_input.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  lockstep::jepsen::read_and_judge("INFO  jepsen.util - :nemesis :info :start nil\n" +
                                   std::string(data, data + size));
  return 0;
}
