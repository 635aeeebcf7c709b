// Clients read and write values, and compare-and-set them if the code can. Each value is written once, and
// each key's calls must be linearizable.
#pragma once

#include "check/check.hpp"
#include "workload/workload.hpp"

namespace lockstep::inline workloads::cas_register {

namespace ops {
// Their item is the register, and their subject is the new value.
extern const OpSpec read, write, cas;
}  // namespace ops

extern const Schema schema;

// The value that a cas replaces.
inline std::int64_t expected_by(const Call& cas) { return cas.values[1]; }

inline bool writes(const Call& call) { return call.op == ops::write || call.op == ops::cas; }
inline bool on_register(const Call& call) { return call.op == ops::read || writes(call); }

// A write or cas whose commands may still run.
struct Write {
  Key key{};
  std::int64_t value = 0;
};

// Each is defined in the file of its name.
CheckKind linearizable();
std::string usual_fix(const Symptoms& seen);
std::unique_ptr<Driver> make_driver(ClientPool& pool);
std::unique_ptr<Check> make_no_false_refusal(CheckContext context);

// The check `linearizable`, which keeps about `remembered` dead values of each key. They change no verdict,
// but let a violation name the call that overwrote a value.
std::unique_ptr<Check> linearizable_remembering(CheckContext context, std::size_t remembered);

}  // namespace lockstep::inline workloads::cas_register
