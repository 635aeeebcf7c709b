#include <utility>

#include <fmt/format.h>

#include "workloads/stock/stock.hpp"

namespace lockstep::inline workloads::stock {

namespace {

// Code that is made to forget an order cannot tell its second copy from a new one.
void spare_markers(Plan& plan) {
  bool spared = false;
  for (FaultSpec& spec : plan.faults) {
    if (spec.kind->picks_key && std::exchange(spec.chance, 0) != 0.0) spared = true;
  }
  if (spared && plan.settings.mode == Mode::live)
    plan.not_tested.emplace_back(
        "ttl-expiry: orders are resent, and no code knows one whose record has expired");
}

std::string set_share(Plan& plan, const Parameter<double>& share, std::int64_t percent) {
  plan.settings.rules.parameters.set(share, static_cast<double>(percent) / 100);
  return fmt::format("{}", plan.settings.rules[share]);
}

std::string send_duplicates(Plan& plan, std::int64_t percent) {
  spare_markers(plan);
  return set_share(plan, duplicate_share, percent);
}

std::string resend_unknown(Plan& plan, std::int64_t /*on*/) {
  spare_markers(plan);
  plan.settings.rules.parameters.set(retry_unknown, true);
  return "true";
}

std::string send_refunds(Plan& plan, std::int64_t percent) { return set_share(plan, refund_share, percent); }

std::string limit_users(Plan& plan, std::int64_t orders) {
  if (plan.settings.rules[users] == 0) plan.settings.rules.parameters.set(users, 3);
  return set_parameter<per_user>(plan, orders);
}

void choose_sizes(VariedSettings& varied) {
  Plan& plan = varied.plan;
  if (varied.open("initial") && (!plan.traits.has(ops::fill) || varied.reads("initial", "other stocks")))
    varied.add("initial");
  const char* gap = plan.adapter || varied.usage.reads_all ? "large quantities" : "quantities above 1";
  if (varied.open("max_quantity") && varied.reads("quantity", gap)) varied.add("max_quantity");
  plan.settings.rules.parameters.set(initial_varies, contains(plan.varied, "initial"));
  plan.settings.rules.parameters.set(quantity_varies, contains(plan.varied, "max_quantity"));
}

void choose_resends(VariedSettings& varied) {
  if (std::ranges::any_of(varied.plan.faults,
                          [](const FaultSpec& spec) { return spec.kind->picks_key && spec.by_name; })) {
    varied.plan.not_tested.emplace_back(
        "resent orders: ttl-expiry is listed by name, and no code knows one whose record has expired");
    return;
  }
  varied.add_if_open("duplicate_share");
  // A service's clients retry as a rule, and it has too few trials to spend most of them otherwise.
  if (varied.plan.traits.is_service && varied.open("retry_unknown")) resend_unknown(varied.plan, 1);
  if (!varied.plan.traits.is_service) varied.add_if_open("retry_unknown");
}

void choose_user_limit(VariedSettings& varied) {
  Rules& rules = varied.plan.settings.rules;
  if (varied.usage.reads.contains("per_user")) {
    if (varied.open("users") || rules[users] > 0) varied.add("per_user");
  } else if (rules[per_user] > 0) {
    varied.leave_untested("a user's further orders", "per_user");
    varied.add("own-user-limit");
    rules.parameters.set(own_user_limit, true);
  }
}

}  // namespace

void choose_variations(VariedSettings& varied) {
  // A list of quantities is made to fit one stock.
  if (varied.open("quantities")) choose_sizes(varied);
  if ((varied.open("duplicate_share") || varied.open("retry_unknown")) && varied.reads("id", "resent orders"))
    choose_resends(varied);
  if (!varied.plan.traits.has(ops::deduct)) return;
  if (varied.open("keys_per_call") && varied.can_add_keys()) {
    if (varied.usage.reads_later_items) varied.add("keys_per_call");
    if (!varied.usage.reads_later_items)
      varied.leave_untested("carts", varied.usage.reads.contains("items") ? "items[2]" : "items");
  }
  if (varied.plan.traits.has(ops::refund)) varied.add_if_open("refund_share");
  if (varied.open("per_user")) choose_user_limit(varied);
}

std::vector<Variation> size_variations() {
  return {{"initial", 0.6, {1, 2, 6, 9, 12, 6, 30, 120}, 0, set_parameter<initial>, true},
          {"max_quantity", 0.3, {1, 12, 12, 120}, 0, set_parameter<max_quantity>, true},
          {"duplicate_share", 0.25, {20}, 20, send_duplicates},
          {"retry_unknown", 0.25, {1}, 1, resend_unknown},
          {"refund_share", 0.5, {25}, 25, send_refunds},
          {"per_user", 0.25, {1, 2, 10}, 0, limit_users, true}};
}

}  // namespace lockstep::inline workloads::stock
