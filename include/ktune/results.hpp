#pragma once

#include <filesystem>
#include <ktune/export.hpp>
#include <ktune/tuning.hpp>
#include <span>
#include <vector>

namespace ktune {

/// Writes every trial as the file's ending says: ".csv", ".json" (T4) or ".html" (a report).
/// CSV and T4 hold one search, so several go to files named FILE-kernel[-variant]-device-size.ext.
/// A file is replaced only by a complete one. Returns the paths written, in the results' order.
KTUNE_API std::vector<std::filesystem::path> write_results(std::span<const TuneResult> results,
                                                           const std::filesystem::path& file);

/// Throws InputError if write_results would refuse the file, so that no search is made in vain.
KTUNE_API void check_results_file(const std::filesystem::path& file);

}  // namespace ktune
