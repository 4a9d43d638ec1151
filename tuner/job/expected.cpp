#include "tuner/job/expected.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace ktune::detail {

std::vector<ExpectedBytes> place_expected(const Definition& definition, const TuneOptions& options,
                                          std::span<const CapturedArgument> buffers) {
  std::vector<ExpectedBytes> placed;
  for (const auto& [name, bytes] : options.expect) {
    const auto buffer = std::ranges::find(buffers, name, &CapturedArgument::name);
    if (buffer == buffers.end() || buffer->kind != Parameter::Kind::buffer) {
      std::vector<std::string> names;
      for (const CapturedArgument& each : buffers) {
        if (each.storage >= 0) names.push_back(each.name);
      }
      throw InputError(fmt::format("{}: `expect` names \"{}\", and its buffers are {}",
                                   definition.label(), name, join(names)));
    }
    // A pointer in a structure may have been given the rest of the allocation that it lies in.
    const bool is_field = name.find_first_of(".[") != std::string::npos;
    if (buffer->lead + bytes.size() > buffer->bytes ||
        (!is_field && bytes.size() < buffer->bytes)) {
      throw InputError(fmt::format("{}: `expect` has {} bytes for \"{}\", which has {}",
                                   definition.label(), bytes.size(), name,
                                   buffer->bytes - buffer->lead));
    }
    placed.push_back({buffer->storage,
                      buffer->offset + buffer->lead,
                      {reinterpret_cast<const char*>(bytes.data()), bytes.size()}});
  }
  return placed;
}

void add_expected(Job& job, std::span<const ExpectedBytes> expected) {
  bool is_used = false;
  for (JobArgument& argument : job.arguments) {
    if (!argument.is_output() || !argument.has(Parameter::writes)) continue;
    for (const ExpectedBytes& own : expected) {
      const std::uint64_t begin = std::max(own.offset, argument.offset);
      const std::uint64_t end =
          std::min(own.offset + own.bytes.size(), argument.offset + argument.bytes);
      if (own.storage != argument.storage || begin >= end) continue;
      auto& whole = argument.expected;
      if (!whole) whole.emplace(job.storages[own.storage].substr(argument.offset, argument.bytes));
      const std::string_view part = own.bytes.substr(begin - own.offset, end - begin);
      whole->replace(begin - argument.offset, part.size(), part);
      job.data = hash_values(job.data, argument.name, hash_bytes(part));
      is_used = true;
    }
  }
  if (!is_used && !expected.empty())
    throw InputError(job.definition->label() + " writes to none of the buffers in `expect`");
}

}  // namespace ktune::detail
