#include "workloads/stock/level.hpp"

#include <bit>

namespace lockstep::inline workloads::stock {

Level::Level(std::int64_t initial, std::vector<Step> steps) : steps_(std::move(steps)) {
  std::erase_if(steps_, [](const Step& step) { return step.moment == Moment::never; });
  std::ranges::sort(steps_, {}, &Step::moment);
  leaves_ = std::bit_ceil(steps_.size() + 1);
  minima_.assign(2 * leaves_, std::numeric_limits<std::int64_t>::max());
  minima_[leaves_] = initial;
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    minima_[leaves_ + step + 1] = minima_[leaves_ + step] + steps_[step].change;
  }
  for (std::size_t node = leaves_ - 1; node > 0; --node) {
    minima_[node] = std::min(minima_[2 * node], minima_[(2 * node) + 1]);
  }
}

Moment Level::first_below(std::int64_t bound, Moment from) const {
  std::size_t node = leaves_ + steps_until(from);
  if (minima_[node] < bound) return from;
  while (minima_[node] >= bound) {
    // On to the largest subtree that begins just after this one.
    node >>= static_cast<unsigned>(std::countr_one(node));
    if (node == 0) return Moment::never;
    ++node;
  }
  while (node < leaves_) node = minima_[2 * node] < bound ? 2 * node : (2 * node) + 1;
  return steps_[node - leaves_ - 1].moment;
}

std::int64_t Level::lowest(Moment from, Moment to) const {
  const auto leaf = [&](Moment moment) {
    return minima_.begin() + static_cast<std::ptrdiff_t>(leaves_ + steps_until(moment));
  };
  return *std::min_element(leaf(from), leaf(to) + 1);
}

std::size_t Level::steps_until(Moment moment) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(steps_, moment, {}, &Step::moment) -
                                  steps_.begin());
}

}  // namespace lockstep::inline workloads::stock
