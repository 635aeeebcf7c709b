#include "workloads/queue/queue.hpp"

namespace lockstep::inline workloads::queue {

const OpSpec ops::put{.name = "put",
                      .code = 13,
                      .subject = OpSpec::Subject::distinct,
                      .subject_prefix = "task",
                      .arguments = {{"task", argument::subject}},
                      .returns = OpSpec::Returns::nothing_or_refusal,
                      .service = true,
                      .label = label_with_subject};
// Sweepers race only over tasks that are overdue, so half of the work is.
const OpSpec ops::claim{.name = "claim",
                        .code = 14,
                        .subject_prefix = "task",
                        .returns = OpSpec::Returns::subject,
                        .result_name = "task",
                        .success = true,
                        .overstay_chance = 0.5};
const OpSpec ops::finish{.name = "finish",
                         .code = 15,
                         .subject_prefix = "task",
                         .arguments = {{"task", argument::subject}},
                         .returns = OpSpec::Returns::nothing_or_refusal,
                         .label = label_with_subject};
const OpSpec ops::sweep{.name = "sweep",
                        .code = 16,
                        .use = OpSpec::Use::optional,
                        .returns = OpSpec::Returns::nothing_or_refusal,
                        .void_in_shims = true};

const Schema schema{
    .name = "queue", .ops = {ops::put, ops::claim, ops::finish, ops::sweep}, .has_sections = true};

}  // namespace lockstep::inline workloads::queue
