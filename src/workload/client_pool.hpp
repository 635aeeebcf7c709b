#pragma once

#include <map>

#include "workload/client.hpp"
#include "workload/key_picker.hpp"

namespace lockstep::inline workload {

class Verifier;

// The clients of one trial, and the bookkeeping of their calls.
class ClientPool {
 public:
  // `verifier` is null if the scenario has no [verify].
  ClientPool(TrialContext& its_context, const Settings& its_settings, Target& target,
             Verifier* verifier = nullptr);

  // A new client that has run `setup`, or null if that failed. Faults can skew one that takes a slot.
  Task<Client*> add_client(Label label);
  // The harness's own client, for its operations and `verify`; null if its `setup` failed.
  Task<Client*> admin();
  // The client that has lived longest, if any lives.
  [[nodiscard]] Client* survivor() const;

  // The supply was replaced, so what clients remember of it, such as that it ran out, no longer holds.
  void begin_round() { ++round_; }
  [[nodiscard]] bool outdated(const Client& client) const { return client.round != round_ && !client.dead; }
  // Makes an outdated client forget, and runs its `setup` again. It stays outdated if that fails.
  Task<> update(Client* client);
  // Begins a round as a trial begins: Redis and the database are empty, and each client runs its `setup`.
  Task<> start_afresh();

  // Around every call.
  CallId begin_call() { return CallId{++calls_begun_}; }
  void end_call(const Client& client, const Complete& result);
  // For a fault point. Faults are rare, so the same one serves until a fault keeps it.
  const std::shared_ptr<Gate>& unused_passage();
  // A number for a new call's subject.
  std::int64_t next_subject() { return ++subjects_; }

  // Runs all through the trial. When calls stop ending it begins the recovery phase, and if that does not
  // help it ends them as stuck.
  Task<> supervise();
  // Waits until no request of an ended call can still run; for background tasks, `settle` at the most.
  Task<> drain();
  // Records that all is settled, and runs the `verify` function and the command of [verify].
  Task<> declare_settled(bool last_round = true);
  // Runs the `reset` of [verify], before the first supply and before each that replaces it.
  Task<> reset();
  // A command of [verify] is running, so no client can make progress.
  [[nodiscard]] bool verifying() const { return verifying_.closed(); }

  // How long a grant lasts, by which holds are drawn.
  [[nodiscard]] Duration lease() const;
  // The most that a grant has had left of its `lease_ms` when it returned; 0 if none has told.
  [[nodiscard]] Duration longest_lease() const { return longest_lease_; }
  // How long a probe may go unserved.
  [[nodiscard]] Duration settle() const;
  // How long a sound run may go without a call that ends.
  [[nodiscard]] Duration patience() const;
  // Those that ended `ok` or `fail`, but for `setup`.
  [[nodiscard]] std::int64_t answered_calls() const { return answered_calls_; }
  [[nodiscard]] std::int64_t stuck_calls() const { return stuck_calls_; }
  [[nodiscard]] const RecipeTraits& traits() const { return target_.traits(); }

  TrialContext& context;
  const Settings& settings;
  const KeyPicker key_picker;

 private:
  Task<Complete> perform(Client* client, Request request);
  Task<bool> run_setup(Client* client, Label label);
  Task<Client*> set_up(Client* client, Label label);
  Client* make_client(Process process, Label label);
  Task<bool> call_verify_function();
  Task<> await_paused_clients();

  Target& target_;
  Verifier* verifier_;
  bool has_verify_function_ = settings.rules.verifies && target_.traits().has(Op::verify);
  Gate verifying_;
  std::map<Process, Client*> clients_;  // those whose `setup` has not failed, and some of the dead
  std::optional<Client*> admin_;
  std::int32_t processes_ = 0;
  std::int64_t round_ = 0;
  std::int64_t subjects_ = 0;
  std::int64_t calls_begun_ = 0;
  std::int64_t calls_ended_ = 0;
  std::int64_t answered_calls_ = 0;
  std::int64_t stuck_calls_ = 0;
  Duration longest_lease_{};
  Duration slowest_clock_{};
  Duration fastest_clock_{};
  std::vector<PastCall> past_;
  std::shared_ptr<Gate> passage_;
};

}  // namespace lockstep::inline workload
