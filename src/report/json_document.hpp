#pragma once

#include "report/json_values.hpp"

// What reports and replay files share as whole documents.
namespace lockstep::report {

// Throws std::runtime_error, with the cause alone.
Json parse_document(std::string_view text);

// Throws InputError.
void refuse_other_format(const Json& format, int known, const std::string& file);

// Of the content, not the layout or the order of the fields: a formatter does no harm.
std::string checksum_of(const Json& json);

}  // namespace lockstep::report
