#include "tuner/probe/aliasing.hpp"

#include <algorithm>
#include <cstring>
#include <map>

namespace ktune::detail {
namespace {

/// Neighbours in a table stand for all its elements.
constexpr std::size_t most_pointers_of_a_field = 2;
constexpr std::size_t most_hidden_pointers = 64;
constexpr std::size_t most_hidden_aliases = 32;

struct JobPointer {
  JobAddress address;
  const JobArgument* buffer = nullptr;  ///< That it leads into.
  bool is_hidden = false;
  std::size_t rank = 0;  ///< How many earlier elements of its table have this field.
};

/// Of those that hold the address, one that starts there, or else one that is written.
const JobArgument* buffer_at(const Job& job, const JobAddress& address) {
  const JobArgument* found = nullptr;
  const auto merit = [&](const JobArgument& each) {
    return std::pair(each.offset + each.lead == address.offset, each.is_output());
  };
  for (const JobArgument& each : job.arguments) {
    if (each.storage == address.storage && address.offset - each.offset < each.bytes &&
        (found == nullptr || merit(each) > merit(*found)))
      found = &each;
  }
  return found;
}

/// Whether it may hold any values. A use that is not known includes both steering and shifting.
bool holds_plain_data(const Job& job, const JobArgument& buffer) {
  const bool is_known_to_steer = buffer.has(Parameter::steers) && !buffer.has(Parameter::shifts);
  return !buffer.is_workspace && (is_floating(buffer.check.scalar) || !is_known_to_steer) &&
         std::ranges::count(job.links, buffer.storage, &Links::storage) == 0;
}

std::vector<JobPointer> pointers_of(const Job& job, std::span<const JobLaunch> launches) {
  std::vector<JobPointer> pointers;
  const auto add = [&](JobPointer pointer) {
    if (std::ranges::count(pointers, pointer.address, &JobPointer::address) != 0) return;
    pointer.buffer = buffer_at(job, pointer.address);
    if (pointer.buffer != nullptr && holds_plain_data(job, *pointer.buffer))
      pointers.push_back(pointer);
  };
  // By the variable or storage that holds them, and their places in that.
  std::map<std::tuple<std::string, std::int32_t, std::uint64_t>, std::int32_t> targets;
  for (const Links& links : job.links) {
    for (const std::uint64_t place : links.places)
      targets[{links.variable, links.storage, place}] = links.target;
  }
  std::map<std::tuple<std::string, const JobArgument*, std::uint64_t>, std::size_t> seen;
  const JobArgument* table = nullptr;
  for (const auto& [where, target] : targets) {
    const auto& [variable, storage, place] = where;
    if (table == nullptr || table->storage != storage || place - table->offset >= table->bytes)
      table = storage < 0 ? nullptr : buffer_at(job, {storage, place});
    const std::uint64_t field =
        table == nullptr || table->type.size == 0 ? place : place % table->type.size;
    const std::size_t rank = seen[{variable, table, field}]++;
    if (rank >= most_pointers_of_a_field || pointers.size() >= most_hidden_pointers) continue;
    JobAddress address{target};
    std::memcpy(&address.offset,
                &(storage < 0 ? job.variables.at(variable) : job.storages[storage])[place],
                sizeof address.offset);
    add({.address = address, .is_hidden = true, .rank = rank});
  }
  for (const JobLaunch& launch : launches) {
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      const BoundArgument& argument = launch.arguments[i];
      if (argument.storage >= 0 && !argument.descriptor &&
          !is_restricted(job.kernels[launch.binary.kernel].parameters[i]))
        add({{argument.storage, argument.offset + argument.lead}});
    }
  }
  return pointers;
}

std::string name_of_pointer(const JobPointer& pointer) {
  const bool is_start = pointer.address.offset == pointer.buffer->offset + pointer.buffer->lead;
  return is_start ? pointer.buffer->name : "a pointer into " + pointer.buffer->name;
}

}  // namespace

Clause place_among_buffers(std::span<const BoundArgument> arguments,
                           const std::vector<Quantity>& quantities, std::size_t i) {
  const BoundArgument& own = arguments[quantities[i].index];
  Clause clause{i, Clause::Relation::is_apart};
  for (std::size_t j = 0; j < quantities.size(); ++j) {
    if (j == i || quantities[j].kind != Quantity::Kind::buffer) continue;
    const BoundArgument& other = arguments[quantities[j].index];
    if (other.descriptor) continue;
    if (other.has_address_of(own)) return {i, Clause::Relation::is_other, 0, j};
    // The length of a pointer in a structure may be a guess.
    if (own.slot.holder >= 0 || other.slot.holder >= 0 || !overlap(own, other)) continue;
    const Number distance =
        static_cast<Number>(own.offset + own.lead) - static_cast<Number>(other.offset + other.lead);
    if (clause.operand == 0 || std::abs(distance) < std::abs(clause.operand))
      clause = {i, Clause::Relation::overlaps_only_at, distance};
  }
  return clause;
}

bool is_restricted(const FlatParameter& parameter) {
  return parameter.spelling.find("restrict") != std::string::npos;
}

std::vector<HiddenAlias> hidden_aliases(const Job& job, std::span<const JobLaunch> launches) {
  const std::vector<JobPointer> pointers = pointers_of(job, launches);
  std::multimap<std::size_t, HiddenAlias> by_rank;
  for (const JobPointer& written : pointers) {
    const JobArgument& output = *written.buffer;
    if (!output.is_output() || !output.has(Parameter::writes) ||
        output.check.compare == Compare::none || output.length_follows_configuration)
      continue;
    for (const JobPointer& moved : pointers) {
      const JobArgument& other = *moved.buffer;
      if (&moved == &written || (!moved.is_hidden && !written.is_hidden) ||
          other.check.compare == Compare::none || other.type.scalar != output.type.scalar ||
          (other.type.scalar == Scalar::other && other.type != output.type))
        continue;
      // An input in an output's place is the commonest.
      by_rank.emplace(2 * (moved.rank + written.rank) + (other.is_output() ? 1 : 0),
                      HiddenAlias{{moved.address, written.address},
                                  name_of_pointer(moved) + " and " + name_of_pointer(written),
                                  other.bytes <= output.bytes});
    }
  }
  std::vector<HiddenAlias> aliases;
  for (auto& [rank, alias] : by_rank) {
    if (aliases.size() < most_hidden_aliases) aliases.push_back(std::move(alias));
  }
  return aliases;
}

}  // namespace ktune::detail
