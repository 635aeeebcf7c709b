#pragma once

#include "os/descriptor.hpp"

namespace lockstep::inline os {

inline constexpr const char* loopback = "127.0.0.1";

// A TCP port of 127.0.0.1 that is set aside for one server, also while that server restarts. The kernel
// gives it to nobody who asks for a free one, so clients do not end up at somebody else's server.
class Port {
 public:
  // A cluster's node also listens 10,000 higher. Throws EnvironmentError.
  explicit Port(bool with_bus);

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_ = 0;
  Descriptor own_;
  Descriptor bus_;
};

}  // namespace lockstep::inline os
