#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

namespace lockstep::inline history {

struct Call;
struct OpSpec;
struct Rules;

// An index into Rules::keys.
enum class Key : std::int32_t {};

// A number that a call or a note carries, under a name that its workload chose.
struct Field {
  enum class Type : std::uint8_t { integer, flag, key, choice };

  std::string_view name;
  std::size_t slot = 0;
  Type type = Type::integer;
  std::optional<std::int64_t> usual = 0;  // a history leaves this value out; absent: it is always there
  std::vector<std::string> choices;       // by value
};

// A kind of event that only one workload has.
struct NoteSpec {
  std::string_view name;  // no other workload may have it too
  std::vector<Field> fields;
  const OpSpec* about =
      nullptr;           // an adapter may report it, of a subject of this operation: see reported.hpp
  bool success = false;  // it counts like a call that is one
};

// What the code under test is told of a call, beside the `key` and `ttl_ms` that every call on keys has.
struct Argument {
  struct AllKeys {};
  struct AllItems {};
  using Value = std::variant<std::monostate, std::int64_t, std::string, Key, AllKeys, AllItems>;

  const char* name = nullptr;
  Value (*value)(const Call&, const Rules&) = nullptr;  // std::monostate: it is left out
  const char* adapter_name = name;
};

// One function of the code under test. Lua's arguments, adapters' messages, history files, gates and reports
// all follow from this.
struct OpSpec {
  enum class Use : std::uint8_t {
    required,
    optional,
    harness,
    presumed,  // optional, but an adapter has it unless it lists all the required ones and not this
  };
  enum class Subject : std::uint8_t {
    any,
    distinct,  // it tells one client's calls from another's
    positive,
  };
  enum class Returns : std::uint8_t {
    nothing,
    nothing_or_refusal,  // only an outright `false` is a refusal
    yes_or_no,
    integer,
    subject_or_nil,
    subject,   // with a lease; `false` if there is none
    findings,  // of `verify`
    any,       // Complete::answer; `false` is a refusal
  };
  enum class Hold : std::uint8_t { none, opens, extends, closes };
  // An Op points to its spec, so a copy would be another operation.
  struct NoCopy {
    NoCopy() = default;
    NoCopy(const NoCopy&) = delete;
  };

  const char* name = nullptr;
  std::uint64_t code = 0;  // stands for the name in digests; 0: the name is hashed
  Use use = Use::required;
  const OpSpec* alternative = nullptr;  // a recipe that has this may do without
  // It starts a worker, which goes on reporting notes. An adapter that has it may do without these.
  std::vector<const OpSpec*> worker_for;

  std::size_t fewest_items = 1;
  std::size_t most_items = 1;
  Subject subject = Subject::any;
  std::string_view subject_prefix;  // "order" gives "order7"
  std::vector<Field> fields;        // of Call::values
  std::vector<Argument> arguments;
  Returns returns = Returns::nothing;
  const char* result_name = "value";
  Hold hold = Hold::none;

  bool success = false;           // if it ends `ok`, the caller got what the workload is about
  bool service = success;         // if it ends `ok`, the code works at all
  bool refusal_is_retry = false;  // the caller has to ask again
  bool idempotent = false;        // a copy of a call has no further effect, if it is told the `id`
  bool told_by_result = false;    // in a witness, what it returned says more than its commands
  bool declared_in_lua = false;   // its calls bring their arguments, and witnesses show those
  bool void_in_shims = false;     // a shim does not look at what the adapter's function returns
  double overstay_chance = 0;     // in the work that follows it; 0: the usual
  std::string (*label)(const Call&) = nullptr;  // in a picture; null: the name
  NoCopy no_copy;
};

// A reference to an OpSpec, which lives as long as the program.
class Op {
 public:
  // Every workload has these.
  static const OpSpec setup;
  static const OpSpec verify;

  Op() = default;
  Op(const OpSpec& spec) : spec_(&spec) {}  // implicit: a spec is its operation

  const OpSpec* operator->() const { return spec_; }
  bool operator==(const Op&) const = default;
  bool operator<(Op other) const {
    return spec_ != other.spec_ && std::tuple(spec_->code, std::string_view(spec_->name)) <
                                       std::tuple(other->code, std::string_view(other->name));
  }

 private:
  const OpSpec* spec_ = &setup;
};

inline std::string_view name_of(Op op) { return op->name; }

// The text that the code under test is given for a call's subject.
inline std::string subject_text(Op op, std::int64_t subject) {
  return std::string(op->subject_prefix) + std::to_string(subject);
}

}  // namespace lockstep::inline history
