#pragma once

// Each reader takes text from normalize_text, and throws an InputError that names `file`.

#include <string>
#include <string_view>

#include "tuner/replay/recording.hpp"

namespace ktune::detail {

Recording read_csv_space(std::string_view text, const std::string& file);
/// T4 results, or a Kernel Tuner cache.
Recording read_json_space(std::string_view text, const std::string& file);

}  // namespace ktune::detail
