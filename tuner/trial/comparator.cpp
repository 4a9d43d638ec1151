#include "tuner/trial/comparator.hpp"

#include <algorithm>
#include <limits>

#include "base/access.hpp"
#include "base/log.hpp"
#include "compile/compilation.hpp"

namespace ktune::detail {
namespace {

constexpr std::string_view comparator_source =
#include "agree.cuh.inc"
    ;

/// A little less, so that the device's rounding cannot let through what the host would not.
float narrowed(long double tolerance) {
  return static_cast<float>(
      std::min<long double>(0.99L * tolerance, std::numeric_limits<float>::max()));
}

/// 0 for a type that the device compares only by its bits.
std::int32_t fraction_bits(Scalar scalar) {
  switch (scalar) {
    case Scalar::bfloat16:
      return 7;
    case Scalar::float16:
      return 10;
    case Scalar::float32:
      return 23;
    case Scalar::float64:
      return 52;
    default:
      return 0;
  }
}

}  // namespace

ComparatorCode compile_comparator(Toolchain& toolchain, const std::string& target) {
  try {
    const Target& described = toolchain.target(target);
    const bool cuda = (described.backend->table().languages & KTUNE_LANGUAGE_CUDA) != 0;
    const DefinitionPtr definition =
        define(read_spec({{"<comparator>", std::string(comparator_source)}}, "agree", "agree",
                         {.language = cuda ? Language::cuda : Language::opencl}));
    const Binary binary = compile({toolchain, toolchain}, *definition,
                                  compile_inputs(*definition, {}, described), described);
    return {binary.code, binary.kernel(*definition, "agree").symbol};
  } catch (const Error& error) {
    log(Level::info, std::string("results are compared on the host, since ") + error.what());
    return {};
  }
}

Comparator::Comparator(const Device& device, const ComparatorCode& code)
    : module_(device, code.code),
      function_(module_.function(code.symbol)),
      threads_(std::min<std::int64_t>(256, module_.resources(function_).max_threads)),
      differs_(device, 1) {}

bool Comparator::surely_agree(void* got, std::uint64_t offset, const Memory& want, Scalar scalar,
                              const Tolerance& tolerance) {
  std::int32_t fraction = fraction_bits(scalar);
  const std::uint64_t alignment = scalar == Scalar::float64 ? 8 : 4;
  if (offset % alignment != 0 || want.size() % alignment != 0) return false;
  std::uint64_t skip = offset / 4;
  std::uint64_t words = want.size() / 4;
  float relative = narrowed(tolerance.relative);
  float absolute = narrowed(tolerance.absolute);
  void* wanted = want.native();
  void* flag = differs_.native();
  void* const arguments[] = {&got, &skip, &wanted, &words, &fraction, &relative, &absolute, &flag};
  const std::size_t sizes[] = {sizeof got,      sizeof skip,     sizeof wanted,   sizeof words,
                               sizeof fraction, sizeof relative, sizeof absolute, sizeof flag};

  constexpr std::uint64_t blocks_for_each_unit = 16;
  const std::uint64_t blocks =
      std::min(words / threads_ + 1,
               blocks_for_each_unit * std::max(want.device().info().compute_units, 1U));
  ktune_launch launch = to_launch({Grid(blocks), Block(threads_)});
  launch.argument_count = std::size(arguments);
  launch.arguments = arguments;
  launch.argument_sizes = sizes;
  differs_.write(std::array{0});
  check(Access::state(want.device())->plugin().launch(function_, &launch));
  return differs_.read().front() == 0;
}

}  // namespace ktune::detail
