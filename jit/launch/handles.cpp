#include "jit/launch/handles.hpp"

#include <fmt/core.h>

#include "core/runtime/device/context.hpp"

namespace ktune::detail {
namespace {

/// Whether the parameter's type is not plainly another than the handle's. A typedef may be any.
bool suits_handle(const std::string& spelling, const Argument& handle) {
  const auto names = [&](std::string_view type) {
    return spelling.find(type) != std::string::npos;
  };
  if (!names("sampler_t") && !names("image1d_") && !names("image2d_") && !names("image3d_"))
    return true;
  return names(handle.bytes == 0 ? "sampler_t" : fmt::format("image{}d_t", handle.bytes));
}

}  // namespace

const void* adapt_any_argument(const Definition& definition, const Build& build, std::size_t index,
                               const Argument& argument, const Device& device,
                               std::uint64_t& converted) {
  using Kind = Parameter::Kind;
  const Parameter& parameter = build.kernel->signature.parameters[index];
  const auto fail = [&](std::string_view given) {
    return InputError(fmt::format("{}: argument {}, \"{}\", has type {}, but was given {}",
                                  definition.label(), index + 1, parameter.name, parameter.spelling,
                                  given));
  };
  if (argument.kind != Kind::handle) {
    // The application's own cl_mem or cl_sampler cannot be told from a buffer, and is trusted.
    if (parameter.kind == Kind::handle && argument.kind == Kind::buffer &&
        (argument.owner != nullptr || argument.data == nullptr)) {
      throw fail(argument.owner != nullptr ? "a buffer; it takes a ktune::Image or ktune::Sampler"
                                           : "a null pointer");
    }
    return adapt_argument(definition, build, index, argument, device, converted);
  }
  if (parameter.kind != Kind::handle || !suits_handle(parameter.spelling, argument))
    throw fail(argument.bytes == 0 ? "a sampler" : fmt::format("a {}D image", argument.bytes));
  if (argument.owner != nullptr && !share_context(*argument.owner, device))
    throw fail(fmt::format("one from another context, on {}", argument.owner->id()));
  return static_cast<const void*>(&argument.data);
}

}  // namespace ktune::detail
