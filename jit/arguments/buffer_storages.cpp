// BufferFinder: from regions of memory to a capture's storages.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <set>

#include "base/access.hpp"
#include "core/runtime/device/context.hpp"
#include "jit/arguments/buffer_finder.hpp"

namespace ktune::detail {

void BufferFinder::share_out_allocations() {
  std::set<std::uintptr_t> all;
  std::set<std::uintptr_t> outputs;
  for (const Region& region : regions_) {
    if (region.length == Region::Length::unused || region.address == region.bounds.end) continue;
    all.insert(region.address);
    if (!region.read_only) outputs.insert(region.address);
  }
  // An allocation may hold several arrays. Each output is answerable for all up to the next, and
  // the first also for what lies before it, since an index may be negative.
  for (Region& region : regions_) {
    region.begin = region.address;
    region.end = region.bounds.end;
    if (region.length != Region::Length::guessed || region.address == region.end) continue;
    const std::set<std::uintptr_t>& rivals = region.read_only ? all : outputs;
    if (const auto next = rivals.upper_bound(region.address); next != rivals.end())
      region.end = std::min(region.end, *next);
    if (!region.read_only && *outputs.lower_bound(region.bounds.start) == region.address)
      region.begin = region.bounds.start;
  }
}

void BufferFinder::make_storages() {
  std::vector<Handle> order(regions_.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order,
                [&](Handle handle) { return regions_[handle].length == Region::Length::unused; });
  const auto may_be_an_end = [](const Region& region) {
    return region.joins_previous && region.address == region.bounds.start;
  };
  std::ranges::sort(order, {}, [&](Handle handle) {
    return std::pair(regions_[handle].bounds.start, !may_be_an_end(regions_[handle]));
  });
  for (const Handle handle : order) {
    Region& region = regions_[handle];
    const std::uintptr_t start = region.bounds.start;
    const std::uintptr_t end = starts_.empty() ? 0 : starts_.back() + origins_.back().second;
    const bool joins = !starts_.empty() &&
                       (start == starts_.back() || start < end + (may_be_an_end(region) ? 1 : 0));
    if (!joins) {
      starts_.push_back(start);
      origins_.emplace_back(nullptr, 0);
    }
    region.storage = static_cast<std::int32_t>(origins_.size() - 1);
    origins_.back().second =
        std::max<std::uint64_t>(origins_.back().second, region.bounds.end - starts_.back());
  }
  for (std::size_t i = 0; i < origins_.size(); ++i) {
    auto& [memory, bytes] = origins_[i];
    const auto [whole, offset] = memory_at(starts_[i]);
    if (offset != 0)
      parts_.push_back(Memory::adopt(*device_, whole, offset + bytes).part(offset, bytes));
    memory = offset == 0 ? whole : parts_.back().native();
  }
}

void BufferFinder::settle(CapturedArgument& argument) const {
  if (argument.storage < 0) return;
  const Region& region = regions_[argument.storage];
  argument.storage = region.storage;
  if (region.length == Region::Length::unused) return lead_nowhere(argument, region.address);
  argument.offset = region.begin - starts_[region.storage];
  argument.lead = region.address - region.begin;
  argument.bytes = region.end - region.begin;
}

std::optional<CapturedArgument> BufferFinder::locate(const void* pointer) const {
  const std::uintptr_t address = known_address_of(pointer).value_or(0);
  const auto storage = std::ranges::upper_bound(starts_, address) - starts_.begin() - 1;
  if (storage < 0 || address - starts_[storage] > origins_[storage].second) return std::nullopt;
  const std::uint64_t offset = address - starts_[storage];
  return CapturedArgument{.storage = static_cast<std::int32_t>(storage),
                          .offset = offset,
                          .bytes = origins_[storage].second - offset};
}

std::string BufferFinder::read(const Contents& allocations, std::uintptr_t address,
                               std::uint64_t bytes) {
  std::string found;
  found.reserve(bytes);
  for (auto each = std::prev(allocations.upper_bound(address)); found.size() < bytes; ++each)
    found.append(each->second, address + found.size() - each->first, bytes - found.size());
  return found;
}

void BufferFinder::read_into(Capture& capture) const {
  for (const auto& origin : origins_) {
    void* memory = origin.first;
    const std::uint64_t bytes = origin.second;
    if (device_ == nullptr) {
      capture.storages.push_back(read(*guesses_, reinterpret_cast<std::uintptr_t>(memory), bytes));
      continue;
    }
    DeviceState& state = *Access::state(*device_);
    std::string& storage =
        capture.storages.emplace_back(bytes, memory == nullptr ? workspace_byte : '\0');
    if (memory == nullptr) continue;
    for_each_allocation(state, memory, 0, bytes, [&](std::uint64_t at, std::uint64_t length) {
      check(state.plugin().read(state.context(), &storage[at], memory, at, length), device_->id());
    });
  }
  link_into(capture);
}

std::size_t BufferFinder::storage_at(std::uintptr_t address) const {
  return std::ranges::upper_bound(starts_, address) - starts_.begin() - 1;
}

bool BufferFinder::has_guessed_right(const Capture& capture) const {
  return !lacks_guesses_ && std::ranges::all_of(guessed_, [&](const Guess& guess) {
    const std::size_t storage = guess.variable.empty() ? storage_at(guess.place) : 0;
    const std::string_view bytes =
        guess.variable.empty()
            ? std::string_view(capture.storages[storage]).substr(guess.place - starts_[storage])
            : std::string_view(capture.variables.at(guess.variable)).substr(guess.place);
    return bytes.starts_with(
        std::string_view(reinterpret_cast<const char*>(&guess.address), sizeof guess.address));
  });
}

BufferFinder::Contents BufferFinder::take_tables(Capture& capture) const {
  Contents tables;
  for (const std::uintptr_t address : tables_) {
    const std::size_t storage = storage_at(address);
    tables.try_emplace(starts_[storage], std::move(capture.storages[storage]));
  }
  return tables;
}

void BufferFinder::link_into(Capture& capture) const {
  std::map<std::tuple<std::string, std::int32_t, std::int32_t>, std::vector<std::uint64_t>> places;
  for (const Link& link : links_) {
    const std::int32_t target = regions_[link.target].storage;
    const std::int32_t storage =
        link.variable.empty() ? static_cast<std::int32_t>(storage_at(link.place)) : -1;
    const std::uint64_t place = link.place - (storage < 0 ? 0 : starts_[storage]);
    const std::uint64_t offset = link.address - starts_[target];
    std::memcpy(
        &(storage < 0 ? capture.variables[link.variable] : capture.storages[storage])[place],
        &offset, sizeof offset);
    places[{link.variable, storage, target}].push_back(place);
  }
  for (auto& [ends, list] : places) {
    std::ranges::sort(list);
    list.erase(std::ranges::unique(list).begin(), list.end());
    capture.links.push_back(
        {std::get<1>(ends), std::get<0>(ends), std::get<2>(ends), std::move(list)});
  }
  std::map<Handle, const Lead*> in_order;
  for (const auto& [key, found] : reached_) in_order[found.first] = &found.second;
  for (const auto& [handle, lead] : in_order) {
    CapturedArgument where{.kind = Parameter::Kind::buffer,
                           .type = lead->pointer.type,
                           .storage = static_cast<std::int32_t>(handle),
                           .name = lead->shown};
    settle(where);
    capture.reached.push_back({where, lead->pointer.name, lead->kernel, lead->pointer.layout});
  }
}

}  // namespace ktune::detail
