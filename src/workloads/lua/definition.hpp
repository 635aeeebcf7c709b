// A workload that is defined in Lua: a user's own, or a built-in one. Its file is run once to learn what it
// declares, from which the same Workload is made as C++ would give. Its driver and each of its checks then
// run the file afresh in every trial, so they share nothing but the history.
#pragma once

#include <deque>
#include <mutex>

#include "lua/lua_sandbox.hpp"
#include "workload/workload.hpp"
#include "workloads/lua/allowance.hpp"

namespace lockstep::inline workloads::in_lua {

// It lasts as long as the program, as every Workload does. Any thread may use it.
class Definition : boost::noncopyable {
 public:
  // `taken_names` may name neither it nor a parameter. Throws InputError.
  Definition(WorkloadFile file, bool built_in, const std::vector<std::string>& taken_names);

  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] bool is_read_only(Op op) const { return contains(read_only_, op); }
  // An invariant has `finish`.
  [[nodiscard]] bool judges_end_state() const { return judges_end_state_; }

  // Making a sandbox takes longer than a trial, so they are used again.
  std::unique_ptr<lua::LuaSandbox> borrow_sandbox();
  void give_back(std::unique_ptr<lua::LuaSandbox> sandbox);

  Allowance allowance;

 private:
  class Builder;
  struct LinkedWorkload : Workload {
    Definition* definition = nullptr;
  };

  WorkloadFile file_;
  std::deque<std::string> texts_;  // that the specs point to
  std::deque<OpSpec> operations_;
  std::vector<Op> read_only_;
  bool judges_end_state_ = false;
  Schema schema_;
  LinkedWorkload workload_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<lua::LuaSandbox>> idle_;
};

// "book(seat=3, user=u1)".
std::string call_text(const Call& call);

// Each is defined in the file of its name.
std::unique_ptr<Driver> make_driver(Definition& definition, ClientPool& pool);
std::unique_ptr<Check> make_model_check(Definition& definition, CheckContext context);
// `field` is its name in the file's `invariants`.
std::unique_ptr<Check> make_invariant_check(Definition& definition, const std::string& field,
                                            CheckContext context);
// Judges each round of a trial with a new check from `make`.
std::unique_ptr<Check> make_rounds_check(std::function<std::unique_ptr<Check>()> make);

}  // namespace lockstep::inline workloads::in_lua
