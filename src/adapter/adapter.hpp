#pragma once

#include "adapter/brief.hpp"
#include "client/client.hpp"

namespace lockstep {

// A library in any language, behind a process that speaks the adapter protocol, in a world in real time. What
// the process does wrong is an InputError with the end of its log, whenever it shows.
class Adapter final : public Subject {
 public:
  // Returns when the processes for the brief's clients are ready, so begin the world's trial anew after it.
  Adapter(World& world, adapter::Brief brief);
  ~Adapter() override;

  [[nodiscard]] const RecipeTraits& traits() const override;
  std::unique_ptr<Client> make_client(Stage& stage, const Briefing& briefing) override;

  // Is to be shown each event of the trial.
  void observe(const Event& event);
  // Its processes are starting, or have only just started.
  [[nodiscard]] bool recovering() const;
  // Why the trial proves nothing, if the adapter went round the proxy.
  [[nodiscard]] std::optional<std::string> doubt() const;
  // That processes ended by themselves, if any did.
  [[nodiscard]] std::optional<std::string> note() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lockstep
