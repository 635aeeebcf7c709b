#include "history/event.hpp"

namespace lockstep::inline history {

const OpSpec Op::setup{
    .name = "setup", .use = OpSpec::Use::optional, .fewest_items = 0, .most_items = SIZE_MAX};
const OpSpec Op::verify{.name = "verify",
                        .code = 1,
                        .use = OpSpec::Use::optional,
                        .fewest_items = 0,
                        .most_items = SIZE_MAX,
                        .returns = OpSpec::Returns::findings};

std::vector<Key> keys_of(const Call& call) {
  std::vector<Key> keys;
  keys.reserve(call.items.size());
  for (const Item& item : call.items) keys.push_back(item.key);
  return keys;
}

Argument::Value argument::subject(const Call& call, const Rules& /*rules*/) {
  return subject_text(call.op, call.subject);
}

Argument::Value argument::quantity(const Call& call, const Rules& /*rules*/) {
  return call.items.front().quantity;
}

}  // namespace lockstep::inline history
