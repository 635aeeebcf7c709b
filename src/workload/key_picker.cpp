#include "workload/key_picker.hpp"

#include <cmath>
#include <numeric>

namespace lockstep::inline workload {
namespace {

constexpr Topic key_choice{"key", Nature::input};
constexpr Topic giving_way{"popular-key", Nature::input};

double weight_of(const KeyChoice& choice, int key, int keys) {
  if (choice.shape == KeyChoice::Shape::zipf) return std::pow(key + 1, -choice.exponent);
  return key < choice.hot_keys ? choice.hot_share / choice.hot_keys
                               : (1 - choice.hot_share) / (keys - choice.hot_keys);
}

}  // namespace

KeyPicker::KeyPicker(const KeyChoice& choice, int keys) : keys_(keys) {
  if (choice.shape == KeyChoice::Shape::uniform) return;
  std::vector<double> heights(static_cast<std::size_t>(keys));
  for (int key = 0; double& height : heights) height = weight_of(choice, key++, keys);
  const double mean = std::accumulate(heights.begin(), heights.end(), 0.0) / keys;

  std::vector<std::size_t> low;
  std::vector<std::size_t> high;
  for (std::size_t key = 0; key < heights.size(); ++key) (heights[key] < mean ? low : high).push_back(key);
  columns_.resize(heights.size());
  // Each low column is filled up to the mean from a high one, which may thereby become low itself.
  while (!low.empty() && !high.empty()) {
    const std::size_t taker = low.back();
    const std::size_t giver = high.back();
    low.pop_back();
    columns_[taker] = {1 - heights[taker] / mean, static_cast<int>(giver)};
    heights[giver] -= mean - heights[taker];
    if (heights[giver] >= mean) continue;
    high.pop_back();
    low.push_back(giver);
  }
}

int KeyPicker::pick(Chooser& chooser, Label label) const {
  const int key = chooser.pick(label, key_choice, keys_);
  if (columns_.empty()) return key;
  const Column& column = columns_[static_cast<std::size_t>(key)];
  if (column.chance_to_give_way <= 0) return key;
  return chooser.choose({label, giving_way, 2, column.chance_to_give_way}) == 0 ? key : column.alias;
}

}  // namespace lockstep::inline workload
