#include "workload/driver.hpp"

#include "runtime/core/fleet.hpp"
#include "runtime/core/keyspace.hpp"
#include "workloads/stock/order_book.hpp"

namespace lockstep::inline workloads::stock {
namespace {

constexpr int most_attempts = 3;

class StockDriver final : public Driver {
 public:
  explicit StockDriver(ClientPool& pool)
      : pool_(pool), context_(pool.context), book_(pool, 1, next_sizes()) {}

  Task<bool> prepare() override {
    Client* client = co_await pool_.admin();
    if (client == nullptr) co_return false;
    admin_.emplace(pool_, *client, Label(), Iteration::Role::admin);
    if (pool_.settings.mode == Mode::live) {
      for (const int node : fleet_.primaries()) co_await remember_keys(node);
    }
    co_return co_await fill();
  }

  Task<> take_iteration(Iteration* iteration) override {
    const Call call = book_.next_call(*iteration);
    const bool of_service = context_.rules.of_service;
    const int attempts = pool_.settings.rules[retry_unknown] ? most_attempts + (of_service ? 1 : 0) : 1;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      const Complete result = co_await iteration->perform(call, attempt);
      book_.note(*iteration, result);
      // The lock that turned a retry away may be the first attempt's, so it comes again once that has run
      // out.
      const bool busy = of_service && attempt > 0 && result.cause == Cause::gave_up;
      if ((result.outcome != Outcome::info && !busy) || iteration->client.dead ||
          result.cause == Cause::stuck)
        break;
      if (of_service && attempt > 0 && attempt + 1 < attempts)
        co_await context_.sleep_until_recovery(time_to_back_off());
    }
    if (book_.sold_out()) round_over_.notify();
  }

  [[nodiscard]] double think_share() const override {
    const auto stock = static_cast<double>(pool_.settings.rules[initial]) *
                       static_cast<double>(pool_.settings.rules.keys.size());
    return std::min(0.5, 10 / std::max(stock, 1.0));
  }

  // A sold-out stock is settled, read and replaced, so that a long run keeps testing the last items.
  Task<> run_alongside(Barrier* barrier) override {
    context_.spawn(end_round_at_recovery());
    while (true) {
      while (!book_.sold_out() && !context_.recovering()) co_await context_.wait(round_over_);
      if (context_.recovering()) co_return;
      co_await barrier->stop(&context_);
      const GateGuard no_outages(fleet_.no_outages);
      co_await fleet_.heal();
      if (!context_.recovering()) co_await next_round();
      barrier->gate.open();
    }
  }

  Task<bool> probe(Iteration* iteration, Key key) override {
    const Call order = book_.probe_order(key);
    const Outcome outcome = (co_await iteration->perform(order)).outcome;
    if (outcome != Outcome::fail) co_return outcome == Outcome::ok;
    // Sold-out stock may refuse. The prober asks, as the admin client's reads are the final ones.
    for (const Item& item : order.items) {
      const Complete read = co_await iteration->perform(call_on(ops::read, item.key));
      if (read.value && read.value < item.quantity) co_return true;
      if (order.op == ops::transfer) break;
    }
    co_return false;
  }

  Task<bool> conclude(Iteration* /*prober*/) override {
    co_await read_all();
    co_return true;
  }

 private:
  static Call call_on(Op op, Key key, std::int64_t quantity = 1) {
    return {.op = op, .items = {{key, quantity}}};
  }

  [[nodiscard]] Duration time_to_back_off() const {
    const Duration lock = context_.world.simulated()
                              ? context_.own_lock
                              : std::min(context_.own_lock, longest_lock_outlasted_in_live);
    return lock + (context_.rules.time_scale() / 4);
  }

  StockSizes next_sizes() {
    constexpr std::array<StockSizes, 4> others = {{{1, 1}, {12, 12}, {120, 120}, {120, 12}}};
    const Rules& rules = context_.rules;
    StockSizes sizes{rules[initial], rules[max_quantity]};
    if (const std::size_t round = rounds_++ % (1 + others.size()); round > 0) {
      if (rules[initial_varies]) sizes.initial = others.at(round - 1).initial;
      if (rules[quantity_varies]) sizes.max_quantity = others.at(round - 1).max_quantity;
    }
    return sizes;
  }

  Task<> end_round_at_recovery() {
    co_await context_.sleep_until_recovery(never);
    round_over_.notify();
  }

  Task<bool> fill() {
    for (std::size_t key = 0; key < context_.rules.keys.size(); ++key) {
      const Call call = call_on(ops::fill, static_cast<Key>(key), book_.sizes.initial);
      const Complete filled = co_await admin_.value().perform(call);
      if (filled.outcome != Outcome::ok) co_return false;
    }
    co_return true;
  }

  Task<> read_all() {
    co_await pool_.drain();
    for (std::size_t key = 0; key < context_.rules.keys.size(); ++key) {
      co_await admin_.value().perform(call_on(ops::read, static_cast<Key>(key)));
    }
  }

  Task<> remember_keys(int node) {
    for (const std::string& key : co_await scan_keys(&context_.world, node, "*")) {
      const redis::Reply ttl = co_await ask("PTTL", key, node);
      const redis::Reply dump = co_await ask("DUMP", key, node);
      if (dump.type == redis::Reply::Type::nil) continue;
      const std::string ttl_ms = std::to_string(std::max<std::int64_t>(ttl.integer, 0));
      restorers_.push_back({{"RESTORE", key, ttl_ms, dump.text, "REPLACE"}, node});
    }
  }

  Task<redis::Reply> ask(const char* command, const std::string& key, int node) {
    return context_.world.control({command, key}, node);
  }

  // The new round has the same keys, because a team's script may have their names built in. So whatever the
  // old one wrote must go, also from the keys that `setup` made.
  Task<> restore_keys() {
    co_await remove_keys(&context_.world);
    // A failover or a reshard may have moved a key's home since.
    const bool stays = fleet_.topology == redis::Topology::independent;
    for (const auto& [restorer, node] : restorers_)
      co_await fleet_.demand(restorer, stays ? node : fleet_.node_for(restorer[1]));
  }

  Task<> next_round() {
    co_await read_all();
    co_await pool_.declare_settled(false);
    co_await pool_.reset();
    co_await restore_keys();
    book_ = OrderBook(pool_, book_.next_free_user(), next_sizes());
    // Half a stock would make every later verdict wrong.
    const bool filled = co_await fill();
    if (!filled)
      throw EnvironmentError("`fill` worked for the first round of stock, but failed for a later one");
    pool_.begin_round();
  }

  ClientPool& pool_;
  TrialContext& context_;
  Fleet& fleet_ = context_.world.fleet();
  std::size_t rounds_ = 0;
  OrderBook book_;
  std::optional<Iteration> admin_;
  // Commands that restore the keys as `setup` left them, with their nodes.
  std::vector<std::pair<redis::Command, int>> restorers_;
  Signal round_over_;
};

}  // namespace

std::unique_ptr<Driver> make_driver(ClientPool& pool) { return std::make_unique<StockDriver>(pool); }

}  // namespace lockstep::inline workloads::stock
