#include "history/event.hpp"

namespace lockstep {
namespace {

std::string subject_prefix(Op op) {
  switch (op) {
    case Op::acquire:
    case Op::extend:
    case Op::release:
      return "t";
    case Op::deduct:
    case Op::refund:
    case Op::transfer:
      return "order";
    case Op::allow:
      return "r";
    case Op::put:
    case Op::claim:
    case Op::finish:
      return "task";
    default:
      return "";
  }
}

}  // namespace

std::string subject_text(Op op, std::int64_t subject) { return subject_prefix(op) + std::to_string(subject); }

std::string user_text(std::int64_t user) { return "user" + std::to_string(user); }

std::vector<Key> keys_of(const Call& call) {
  std::vector<Key> keys;
  keys.reserve(call.items.size());
  for (const Item& item : call.items) keys.push_back(item.key);
  return keys;
}

}  // namespace lockstep
