#pragma once

#include <ktune/tuning.hpp>
#include <string>
#include <vector>

namespace ktune::detail {

/// Records as JSON that suits version control: ordered, with one value on a line.
std::string records_to_text(const std::vector<Record>& records);
/// Throws an InputError that names `file` and the place.
std::vector<Record> records_from_text(const std::string& text, const std::string& file);

}  // namespace ktune::detail
