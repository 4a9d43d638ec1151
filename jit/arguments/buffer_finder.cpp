// BufferFinder: from arguments to the regions of memory that they reach.
#include "jit/arguments/buffer_finder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;
using Describes = FlatParameter::Describes;

/// No system maps these, so a union that holds one holds a number.
constexpr std::uintptr_t lowest_address = 65536;
constexpr std::size_t most_reached_buffers = 4096;

std::uintptr_t word_at(std::string_view bytes, std::size_t offset) {
  std::uintptr_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
  return word;
}

bool is_dereferenced(const FlatParameter& pointer) {
  return (pointer.uses & (Parameter::reads | Parameter::writes)) != 0;
}

[[noreturn]] void refuse_descriptor(const Definition& definition, const std::string& name) {
  throw InputError(
      fmt::format("{}: {} is a descriptor that the program has made, and the address in it cannot "
                  "be followed to "
                  "tune or capture the launch. Give it a `tensor_map` or `texture` in `args`, and "
                  "pass the buffer",
                  definition.label(), name));
}

}  // namespace

BufferFinder::BufferFinder(const Device& device, const Contents* guesses)
    : device_(&device),
      has_addresses_(!Access::state(device)->backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY)),
      guesses_(guesses) {}

BufferFinder::BufferFinder(const Contents& allocations)
    : has_addresses_(true), guesses_(&allocations) {}

std::optional<std::uintptr_t> BufferFinder::known_address_of(const void* buffer) const {
  const auto address = reinterpret_cast<std::uintptr_t>(buffer);
  if (has_addresses_ || is_made_up(address)) return address;
  const PlaceInBuffer place = place_in_buffer(buffer);
  const auto whole = std::ranges::find(wholes_, place.whole);
  if (whole == wholes_.end()) return std::nullopt;
  return (static_cast<std::uintptr_t>(whole - wholes_.begin() + 1) << made_up_length_bits) +
         place.offset;
}

std::uintptr_t BufferFinder::address_of(const void* buffer) {
  if (const std::optional<std::uintptr_t> known = known_address_of(buffer)) return *known;
  const PlaceInBuffer place = place_in_buffer(buffer);
  wholes_.push_back(place.whole);
  return (wholes_.size() << made_up_length_bits) + place.offset;
}

PlaceInBuffer BufferFinder::memory_at(std::uintptr_t address) const {
  if (is_made_up(address)) return {};
  if (has_addresses_) return {reinterpret_cast<void*>(address)};
  const std::size_t number = address >> made_up_length_bits;
  return {wholes_[number - 1], address - (number << made_up_length_bits)};
}

BufferFinder::Handle BufferFinder::add_buffer(const Argument& buffer) {
  const std::uintptr_t address = address_of(buffer.data);
  Allocation all{address, address + buffer.bytes, buffer.type.size};
  regions_.push_back({address, all});
  for (auto other = given_.upper_bound(all.start);
       other != given_.end() && other->second.start < all.end; other = given_.erase(other))
    all = {std::min(all.start, other->second.start), std::max(all.end, other->second.end),
           all.element_bytes};
  if (buffer.bytes != 0) given_[all.end] = all;
  return regions_.size() - 1;
}

std::vector<CapturedArgument> BufferFinder::add_launch(std::uint32_t kernel,
                                                       const ArgumentTrees& trees, Arguments flat) {
  std::vector<CapturedArgument> captured = outline_arguments(trees, flat);
  for (std::size_t i = 0; i < flat.size(); ++i) {
    const Argument& given = flat[i];
    const FlatParameter& parameter = trees.parameters()[i];
    if (parameter.kind == Kind::handle) {
      throw InputError(fmt::format("{}: cannot copy the {} {} to tune or run it",
                                   trees.definition().label(), parameter.spelling, parameter.name));
    }
    const bool is_made = given.kind == Kind::value
                             ? captured[i].value.find_first_not_of('\0') != std::string::npos
                             : !parameter.has_recipe && given.data != nullptr;
    if (parameter.describes != Describes::nothing && is_made)
      refuse_descriptor(trees.definition(), parameter.name);
    if (given.kind != Kind::buffer || given.data == nullptr) continue;
    const std::uintptr_t address = given.bytes == Argument::unknown_length
                                       ? reinterpret_cast<std::uintptr_t>(given.data)
                                       : address_of(given.data);
    const auto [known, is_new] = known_.try_emplace(
        {address, given.bytes, &trees.signature(), parameter.layout, parameter.uses},
        regions_.size());
    captured[i].storage = static_cast<std::int32_t>(known->second);
    if (!is_new) continue;
    if (given.bytes != Argument::unknown_length) {
      add_buffer(given);
    } else if (parameter.place.holder >= 0 || device_ == nullptr) {
      regions_.push_back({.address = address, .length = Region::Length::unknown});
    } else {
      throw InputError(
          fmt::format("{}: tuning must know the length of {}; pass ktune::view(pointer, count)",
                      trees.definition().label(), parameter.name));
    }
    regions_.back().read_only = parameter.read_only;
    regions_.back().joins_previous =
        given.bytes == Argument::unknown_length && i > 0 &&
        trees.parameters()[i - 1].layout == parameter.layout &&
        (!is_dereferenced(parameter) || parameter.uses == Parameter::unknown_use);
    arguments_.emplace_back(known->second, Lead{kernel, &trees, parameter, parameter.name});
  }
  return captured;
}

void BufferFinder::add_variables(std::uint32_t kernel, const ArgumentTrees& trees,
                                 const std::string& prefix,
                                 const std::map<std::string, std::string>& contents) {
  for (const DeviceVariable& variable : trees.signature().variables) {
    const auto bytes = contents.find(prefix + variable.name);
    if (bytes == contents.end() || !holds_addresses(trees.signature(), variable.layout)) continue;
    const FlatParameter whole{{.name = variable.name, .layout = variable.layout}};
    variables_.emplace_back(Lead{kernel, &trees, whole, variable.name}, bytes->first,
                            bytes->second);
  }
}

std::optional<Allocation> BufferFinder::allocation_at(std::uintptr_t address) const {
  if (device_ == nullptr) {
    const auto next = guesses_->upper_bound(address);
    if (next == guesses_->begin()) return std::nullopt;
    const auto& [start, bytes] = *std::prev(next);
    // It must not pass for the end of the one before.
    if (bytes.empty() && address == start) throw LostPointer({}, address);
    return address - start < bytes.size() ? std::optional(Allocation{start, start + bytes.size()})
                                          : std::nullopt;
  }
  DeviceState& state = *Access::state(*device_);
  if (std::optional<Allocation> own = own_allocation(state, address)) return own;
  const auto given = given_.upper_bound(address);
  const bool is_given = given != given_.end() && given->second.start <= address;
  if (std::optional<Allocation> told =
          is_made_up(address) ? std::nullopt : driver_allocation(state, address))
    return told;
  return is_given ? std::optional(given->second) : std::nullopt;
}

std::optional<Allocation> BufferFinder::allocation_of(std::uintptr_t address) const {
  if (!has_addresses_) return std::nullopt;
  const std::optional<Allocation> own = allocation_at(address);
  return own ? own : allocation_at(address - 1);  // A pointer may be just past its buffer's end.
}

void BufferFinder::fail(const Lead& lead, std::uintptr_t address) const {
  if (device_ == nullptr) throw LostPointer(lead.shown, address);
  throw InputError(fmt::format(
      "{}: {} ({}) cannot be followed to tune or capture the launch: its address, {:#x}, is in no "
      "buffer "
      "that ktune or the driver of {} knows. Keep the data in a Buffer, {}or make the pointer null "
      "if it "
      "is not used",
      lead.trees->definition().label(), lead.shown, lead.pointer.spelling, address, device_->id(),
      lead.pointer.place.holder < 0
          ? ""
          : "give the structure by field with a view, give the field a `count`, "));
}

void BufferFinder::follow_argument(Handle handle, const Lead& lead) {
  Region& region = regions_[handle];
  bool is_typed = true;
  if (region.length == Region::Length::unknown) {
    const std::optional<Allocation> bounds = allocation_of(region.address);
    const bool is_number = lead.pointer.may_be_number && region.address < lowest_address;
    if (!bounds && is_dereferenced(lead.pointer) && !is_number) fail(lead, region.address);
    region.length = bounds ? Region::Length::guessed : Region::Length::unused;
    region.bounds = bounds.value_or(Allocation());
    is_typed = false;
  }
  const Signature& signature = lead.trees->signature();
  if (region.length != Region::Length::unused && !lead.pointer.has_recipe &&
      !is_made_up(region.address) && (lead.pointer.uses & Parameter::reads) != 0 &&
      holds_addresses(signature, element_layout(signature, lead.pointer)))
    scans_.push_back({lead, region.address, region.bounds, is_typed});
}

BufferFinder::Handle BufferFinder::reach(const Lead& lead, std::uintptr_t address,
                                         const Allocation& bounds) {
  const Signature& signature = lead.trees->signature();
  const auto [known, is_new] =
      reached_.try_emplace({bounds.start, &signature, lead.pointer.layout}, regions_.size(), lead);
  if (is_new)
    regions_.push_back({address, bounds, Region::Length::guessed, lead.pointer.read_only});
  if (reached_.size() > most_reached_buffers) {
    throw InputError(
        fmt::format("{}: {} leads to more than {} buffers. Keep its data in fewer, larger ones",
                    lead.trees->definition().label(), lead.pointer.name, most_reached_buffers));
  }
  Region& region = regions_[known->second.first];
  region.address = std::min(region.address, address);
  if (!is_made_up(address) && holds_addresses(signature, element_layout(signature, lead.pointer)))
    scans_.push_back({known->second.second, address, bounds});
  return known->second.first;
}

bool BufferFinder::follow_element(const Lead& outer, const std::vector<FlatParameter>& fields,
                                  std::string_view bytes, const Link& start,
                                  std::optional<std::size_t> index, bool is_needed) {
  const auto lead_of = [&](const FlatParameter& field) {
    const std::string_view rest = std::string_view(field.name).substr(outer.pointer.name.size());
    Lead lead{outer.kernel, outer.trees, field,
              fmt::format("{}{}{}", outer.shown, index ? fmt::format("[{}]", *index) : "",
                          rest == "[]" ? "" : rest)};
    // Along a list, the names would grow with each node.
    if (field.layout == outer.pointer.layout && outer.pointer.name.find('.') != std::string::npos)
      lead.pointer.name = outer.pointer.name;
    return lead;
  };
  std::vector<std::pair<const FlatParameter*, Allocation>> targets;
  for (const FlatParameter& field : fields) {
    if (field.kind != Kind::buffer || field.place.offset + field.place.size > bytes.size())
      continue;
    const std::string_view own = bytes.substr(field.place.offset, field.place.size);
    const std::uintptr_t address = word_at(own, 0);
    if (own.find_first_not_of('\0') == std::string_view::npos ||
        (field.may_be_number && address < lowest_address))
      continue;
    const std::optional<Allocation> bounds =
        field.describes == Describes::nothing ? allocation_of(address) : std::nullopt;
    if (!bounds && !is_needed) return false;
    if (field.describes != Describes::nothing)
      refuse_descriptor(outer.trees->definition(), lead_of(field).shown);
    if (!bounds) fail(lead_of(field), address);
    targets.emplace_back(&field, *bounds);
  }
  for (const FlatParameter& field : fields) {
    if (guesses_ != nullptr && field.kind == Kind::buffer &&
        field.place.offset + field.place.size <= bytes.size())
      guessed_.push_back(
          {start.variable, start.place + field.place.offset, word_at(bytes, field.place.offset)});
  }
  const FlatParameter* previous = nullptr;
  for (const auto& [field, bounds] : targets) {
    const std::uintptr_t address = word_at(bytes, field->place.offset);
    const auto known = reached_.find({bounds.start, &outer.trees->signature(), field->layout});
    const Handle target =
        reach(known != reached_.end() ? known->second.second : lead_of(*field), address, bounds);
    if (previous != nullptr && previous->layout == field->layout)
      regions_[target].joins_previous = true;
    links_.push_back({start.variable, start.place + field->place.offset, address, target});
    previous = field;
  }
  return true;
}

bool BufferFinder::read_part(const Scan& scan, std::uintptr_t address, std::string& part) {
  if (guesses_ == nullptr) {
    DeviceState& state = *Access::state(*device_);
    const PlaceInBuffer start = memory_at(scan.bounds.start);
    check(state.plugin().read(state.context(), part.data(), start.whole,
                              start.offset + address - scan.bounds.start, part.size()),
          device_->id());
    return true;
  }
  tables_.push_back(address);
  if (const auto next = guesses_->upper_bound(address); next != guesses_->begin()) {
    const auto& [start, bytes] = *std::prev(next);
    if (address - start + part.size() <= bytes.size()) {
      bytes.copy(part.data(), part.size(), address - start);
      return true;
    }
  }
  lacks_guesses_ = true;
  return false;
}

void BufferFinder::follow_elements(const Scan& scan) {
  const Signature& signature = scan.lead.trees->signature();
  const std::uint32_t element = element_layout(signature, scan.lead.pointer);
  const std::size_t size = signature.layouts[element].type.size;
  if (size == 0) return;
  std::map<std::uintptr_t, std::uintptr_t>& done =
      scanned_[{&signature, element, scan.address % size}];
  const auto next = done.upper_bound(scan.address);
  const std::uintptr_t from =
      next == done.begin() ? scan.address : std::max(scan.address, std::prev(next)->second);
  if (from != scan.address && !scan.is_strict) return;
  const std::uintptr_t to = scan.is_strict || next == done.end()
                                ? scan.bounds.end
                                : std::min(scan.bounds.end, next->first);

  // Beyond the element that is pointed to, a pool or an arena may hold anything.
  const bool is_strict = scan.is_strict || scan.bounds.element_bytes == size;
  const std::vector<FlatParameter> fields =
      fields_of(signature, element, element_name(signature, scan.lead.pointer));
  std::uintptr_t at = scan.address;
  std::string part;
  for (std::size_t elements = 16, used = 0; at + size <= to; at += size, used += size) {
    if (used == part.size()) {
      part.resize(std::min((to - at) / size,
                           elements = std::min(elements * 4, (std::size_t{1} << 22) / size + 1)) *
                  size);
      if (!read_part(scan, at, part)) break;
      used = 0;
    }
    if (!follow_element(scan.lead, fields, std::string_view(part).substr(used, size), {.place = at},
                        (at - scan.address) / size, is_strict || at == scan.address))
      break;
  }
  done[scan.address] = std::max(done[scan.address], at);
}

void BufferFinder::follow() {
  for (const auto& [handle, lead] : arguments_) follow_argument(handle, lead);
  for (const auto& [lead, name, bytes] : variables_) {
    follow_element(lead, fields_of(lead.trees->signature(), lead.pointer.layout, lead.pointer.name),
                   bytes, {name}, std::nullopt, true);
  }
  for (; !scans_.empty(); scans_.pop_front()) follow_elements(scans_.front());
  share_out_allocations();
  make_storages();
}

}  // namespace ktune::detail
