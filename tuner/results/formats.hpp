#pragma once

#include <ktune/tuning.hpp>
#include <span>
#include <string>

namespace ktune::detail::formats {

std::string csv_text(const TuneResult& result);
std::string t4_text(const TuneResult& result);
/// One HTML page that needs no other file and no script.
std::string report_text(std::span<const TuneResult> results);

}  // namespace ktune::detail::formats
