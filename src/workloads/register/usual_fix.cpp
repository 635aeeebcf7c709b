#include "check/symptoms.hpp"
#include "workloads/register/register.hpp"

namespace lockstep::inline workloads::cas_register {

std::string usual_fix(const Symptoms& seen) {
  if (!seen.is({"linearizable"}) || !seen.race) return "";
  return seen.race->text() + "; compare and set in one script, as register/lua-cas does.";
}

}  // namespace lockstep::inline workloads::cas_register
