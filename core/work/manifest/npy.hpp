#pragma once

#include <cstddef>
#include <filesystem>
#include <ktune/signature.hpp>
#include <vector>

namespace ktune::detail {

/// The contents of a NumPy .npy file.
struct NpyArray {
  Scalar scalar = Scalar::other;  ///< A complex array counts as twice as many real numbers.
  std::vector<std::byte> data;    ///< In C order and this machine's byte order.
};

/// Throws an InputError that names the file and what is wrong with it.
NpyArray read_npy(const std::filesystem::path& path);

}  // namespace ktune::detail
