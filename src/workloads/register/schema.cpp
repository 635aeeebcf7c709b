#include <fmt/format.h>

#include "workloads/register/register.hpp"

namespace lockstep::inline workloads::cas_register {

namespace {

Argument::Value expected_text(const Call& call, const Rules& /*rules*/) {
  return std::to_string(expected_by(call));
}

}  // namespace

const OpSpec ops::read{.name = "read", .code = 10, .returns = OpSpec::Returns::subject_or_nil};
const OpSpec ops::write{.name = "write",
                        .code = 11,
                        .subject = OpSpec::Subject::positive,
                        .arguments = {{"value", argument::subject}},
                        .success = true,
                        .label = label_with_subject};
const OpSpec ops::cas{
    .name = "cas",
    .code = 12,
    .subject = OpSpec::Subject::positive,
    .fields = {{"expected", 1}},
    .arguments = {{"value", argument::subject}, {"expected", expected_text}},
    .returns = OpSpec::Returns::yes_or_no,
    .success = true,
    .refusal_is_retry = true,
    .label = [](const Call& call) { return fmt::format("cas {} to {}", expected_by(call), call.subject); }};

const Schema schema{.name = "register", .ops = {ops::read, ops::write, ops::cas}};

}  // namespace lockstep::inline workloads::cas_register
