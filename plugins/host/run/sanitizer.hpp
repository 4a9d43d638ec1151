#pragma once

#include <cstddef>
#include <string_view>

/// Dealings with AddressSanitizer, in a process that has it. ktune itself is not built with it.
namespace ktune::plugin::host::sanitizer {

bool is_present();

/// If a shared object is built for it, fails as KTUNE_ERROR_UNAVAILABLE in a process that lacks it,
/// which loading would end.
void prepare_for(std::string_view shared_object);

/// Lets kernels use the first `usable` of these bytes, and no others.
void guard(const char* memory, std::size_t size, std::size_t usable);

}  // namespace ktune::plugin::host::sanitizer
