// Turns a ranked comparison into its recommendation, and the sentences that support it.
#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "compare/comparison.hpp"

namespace lockstep::compare {
namespace {

using Field = std::vector<const Contender*>;

// In the order in which they decide the recommendation.
constexpr std::array deciding_measures = {Measure::throughput, Measure::p99, Measure::fairness};

template <typename Test>
Field recipes_where(const Comparison& comparison, const Test& test) {
  Field field;
  for (const Contender& contender : comparison.contenders) {
    if (test(contender)) field.push_back(&contender);
  }
  return field;
}

Field placed_recipes(const Comparison& comparison) {
  return recipes_where(comparison, [](const Contender& each) { return each.place.has_value(); });
}

std::vector<std::string> names_in(const Field& field) {
  std::vector<std::string> names;
  for (const Contender* contender : field) names.push_back(contender->recipe);
  return names;
}

Field unbeaten_in(const Field& field, Measure measure) {
  Field left;
  std::ranges::copy_if(field, std::back_inserter(left), [&](const Contender* contender) {
    const auto& ours = contender->measured.figures;
    return std::ranges::none_of(field, [&](const Contender* rival) {
      const auto& theirs = rival->measured.figures;
      return ours.contains(measure) && theirs.contains(measure) &&
             beats(theirs.at(measure), ours.at(measure), measure);
    });
  });
  return left;
}

struct Advice {
  Field recommended;
  std::string headline;
};

Advice advice_for(const Contender* contender, std::string_view why) {
  return {{contender}, fmt::format("Recommended: {}, {}", contender->recipe, why)};
}

Advice no_advice(std::string_view why) { return {{}, fmt::format("No recommendation: {}", why)}; }

std::string_view why_none_is_placed(const Comparison& comparison) {
  if (comparison.interrupted) return "the comparison was interrupted";
  if (comparison.verdict == Verdict::fail) return "every recipe is unsafe";
  return std::ranges::count(comparison.contenders, Safety::safe, &Contender::safety) == 0
             ? "no recipe was shown to be safe"
             : "no safe recipe served a call under load";
}

Advice advise(const Comparison& comparison) {
  Field field = placed_recipes(comparison);
  if (field.empty()) return no_advice(why_none_is_placed(comparison));
  if (field.size() == 1) {
    const bool alone = std::ranges::count(comparison.contenders, Safety::safe, &Contender::safety) == 1;
    return advice_for(
        field.front(),
        fmt::format("the only {}{}",
                    alone ? "recipe shown to be safe" : "safe recipe that served calls under load",
                    field.front()->fell_behind ? ", though it missed the offered rate" : ""));
  }
  std::erase_if(field, [](const Contender* contender) { return contender->fell_behind; });
  if (field.empty()) return no_advice("every safe recipe missed the offered rate");
  if (field.size() == 1)
    return advice_for(field.front(), "the only safe recipe that did not fall behind the offered rate");

  constexpr auto merits =
      name_list("the fastest safe recipe", "which has the lowest p99 of the fastest safe recipes",
                "the fairest of the fastest safe recipes");
  for (const Measure measure : deciding_measures) {
    field = unbeaten_in(field, measure);
    if (field.size() == 1) return advice_for(field.front(), merits.at(number(measure)));
  }
  const bool too_few = comparison.repeats < fewest_telling_repeats;
  return {field, fmt::format("A tie: {} are safe, and {}", listed(names_in(field)),
                             too_few ? "there were too few repeats to rank them"
                                     : "these runs cannot tell them apart in speed or fairness")};
}

std::vector<std::string> sentences_on_winners(const Comparison& comparison) {
  const Field placed = placed_recipes(comparison);
  if (comparison.interrupted) return {"Interrupted, so no recipe is ranked."};
  if (placed.size() < 2) return {};
  std::vector<std::string> sentences;
  for (const Measure measure : deciding_measures) {
    const Field best =
        recipes_where(comparison, [&](const Contender& each) { return contains(each.best, measure); });
    if (best.empty()) continue;
    sentences.push_back(fmt::format("{} of the safe recipes: {}{}.",
                                    name_list("Fastest", "Lowest p99", "Fairest").at(number(measure)),
                                    best.size() > 1 ? "a tie between " : "", listed(names_in(best))));
  }
  if (comparison.repeats < fewest_telling_repeats) {
    sentences.push_back(fmt::format("With {} no difference can be told from noise; that takes {} or more.",
                                    counted(comparison.repeats, "repeat"), fewest_telling_repeats));
  }
  return sentences;
}

std::string sentence_on_missed_rate(const Comparison& comparison, const Contender& contender) {
  std::vector<std::string> rates;
  for (std::size_t point = 0; point < contender.curve.size() && comparison.varied == "rate"; ++point) {
    if (contender.curve[point].missed_rate())
      rates.push_back(fmt::format("{}/s", comparison.points.at(point)));
  }
  return fmt::format("{} missed the offered rate{}, so it cannot win on speed.", contender.recipe,
                     rates.empty() ? "" : " at " + listed(rates));
}

// The columns for which `texts_of` gives something, and all that it gives.
struct Mentions {
  Mentions(const Comparison& comparison, const Contender& contender, const auto& texts_of) {
    for (std::size_t index = 0; index < contender.survival.size(); ++index) {
      const std::vector<std::string> own = texts_of(contender.survival[index]);
      if (!own.empty()) columns.push_back(comparison.columns.at(index));
      for (const std::string& text : own) add_once(texts, text);
    }
  }

  std::vector<std::string> columns;
  std::vector<std::string> texts;
};

std::string sentence_on_loser(const Comparison& comparison, const Contender& contender) {
  if (contender.safety == Safety::unsafe) {
    const Mentions broken(comparison, contender, [](const Survival& survival) { return survival.broken; });
    return fmt::format("{} is unsafe: it breaks {} ({}).", contender.recipe, listed(broken.texts),
                       joined(broken.columns, ", "));
  }
  const Mentions gaps(comparison, contender, [](const Survival& survival) {
    return survival.outcome == Survival::Outcome::unshown ? std::vector{survival.reason}
                                                          : std::vector<std::string>();
  });
  return fmt::format("{} is unproven ({}): {}.", contender.recipe, joined(gaps.columns, ", "),
                     joined(gaps.texts, "; "));
}

// So that nobody reads a recommendation as "two holders never happened". Empty if there are none.
std::string sentence_on_limits(const Comparison& comparison, const Contender& contender) {
  const Mentions limits(comparison, contender, [](const Survival& survival) { return survival.tolerated; });
  if (limits.texts.empty()) return "";
  return fmt::format("{} still breaks {} ({}), which the scenario allows.", contender.recipe,
                     listed(limits.texts), joined(limits.columns, ", "));
}

}  // namespace

void conclude(Comparison& comparison) {
  const Advice advice = advise(comparison);
  const bool faultless = std::ranges::all_of(comparison.columns, [](const std::string& name) {
    return name == faultless_column || name == load_column;
  });
  comparison.recommended = names_in(advice.recommended);
  comparison.headline =
      advice.headline + (faultless && !advice.recommended.empty() ? ". No fault was tried." : ".");

  std::vector<std::string>& sentences = comparison.conclusion = sentences_on_winners(comparison);
  for (const Contender* contender : advice.recommended) {
    if (std::string limits = sentence_on_limits(comparison, *contender); !limits.empty())
      sentences.push_back(std::move(limits));
  }
  for (const Contender& contender : comparison.contenders) {
    if (contender.safety != Safety::safe) {
      sentences.push_back(sentence_on_loser(comparison, contender));
    } else if (contender.fell_behind) {
      sentences.push_back(sentence_on_missed_rate(comparison, contender));
    } else if (!contender.place && !comparison.interrupted) {
      sentences.push_back(contender.recipe + " served no call under load.");
    }
  }
}

}  // namespace lockstep::compare
