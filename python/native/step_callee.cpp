#include "python/native/step_callee.hpp"

#include <algorithm>
#include <ktune/error.hpp>

namespace ktune::python {
namespace {

/// What comes before the names of a kernel's own arguments.
std::string prefix_for(std::string kernel) {
  std::erase(kernel, ' ');
  return kernel + '.';
}

/// Where several parameters share a name, the highest decides.
int rank_of(const Place& place) {
  using Kind = Place::Kind;
  if (place.kind == Kind::number) return place.type.scalar < Scalar::float16 ? 1 : 0;
  if (place.kind == Kind::vector || place.kind == Kind::structure || place.kind == Kind::array)
    return 0;
  return place.is_written_at(place.offset) ? 3 : 2;
}

void offer(std::vector<Place>& parts, std::string_view name, Place place) {
  place.name = name;
  const auto known = std::ranges::find(parts, name, &Place::name);
  if (known == parts.end()) {
    parts.push_back(std::move(place));
  } else if (rank_of(place) > rank_of(*known)) {
    *known = std::move(place);
  }
}

void offer_with_fields(std::vector<Place>& parts, const KernelOptions& options,
                       const std::string& prefix, const std::string& path, const Place& place) {
  const auto entry = std::ranges::find(options.args, path, &ArgumentOptions::name);
  const bool is_bound = entry != options.args.end() && !entry->buffer.empty();
  const auto has_it = [&](const Values& sizes) { return sizes.contains(path); };
  offer(parts, prefix + path, place);
  if (std::ranges::none_of(options.sizes, has_it))
    offer(parts, is_bound ? entry->buffer : path, place);
  if (!is_bound && rank_of(place) > 1) offer(parts, place.name, place);
  if (place.kind != Place::Kind::structure) return;
  for (Place field : place.parts()) {
    field.offset += place.offset;
    offer_with_fields(parts, options, prefix, path + '.' + field.name, field);
  }
}

}  // namespace

StepCallee::StepCallee(StepFunction ready, const Step& step, std::vector<std::string> names,
                       bool is_manifests)
    : function_(std::move(ready)),
      name_(step.name()),
      home_(function_->device()),
      names_(std::move(names)),
      is_manifests_(is_manifests) {
  for (const Kernel& each : step.kernels()) {
    kernels_.try_emplace(each.name(), without_gil([&] { return function_->function(each.name()); }),
                         each);
  }
}

const Callee& StepCallee::kernel(std::string_view name) const {
  if (const auto found = kernels_.find(name); found != kernels_.end()) return found->second;
  std::string known;
  for (const auto& [each, callee] : kernels_) known.append(known.empty() ? "" : ", ").append(each);
  throw InputError(name_ + " has no kernel \"" + std::string(name) + "\"; it has " + known);
}

Scalar StepCallee::scalar_at(std::string_view path) const {
  Scalar by_bare_name = Scalar::other;
  for (const auto& [name, callee] : kernels_) {
    if (const std::string prefix = prefix_for(name); path.starts_with(prefix))
      return python::scalar_at(*callee.signature, path.substr(prefix.size()));
    if (by_bare_name == Scalar::other) by_bare_name = python::scalar_at(*callee.signature, path);
  }
  return by_bare_name;
}

// The library matches the names. This only finds a parameter that each may be for, which tells how
// to convert its value and whether it is written.
Place StepCallee::manifests_argument() const {
  Place all(Place::Kind::structure, {});
  std::vector<Place>& parts = all.known_parts.emplace();
  for (const auto& [name, callee] : kernels_) {
    const std::string prefix = prefix_for(name);
    for (const Place& place : callee.places)
      offer_with_fields(parts, callee.kernel.options(), prefix, place.name, place);
    // These may bind the items of arrays, which have no places of their own.
    for (const ArgumentOptions& entry : callee.kernel.options().args) {
      if (!entry.buffer.empty() && entry.name.find('[') != std::string::npos)
        offer(parts, entry.buffer, Place(Place::Kind::unknown, {}));
    }
  }
  return all;
}

std::span<const Place> StepCallee::places(std::size_t count) {
  std::vector<Place>& known = places_[count];
  for (std::size_t i = known.size(); i < count; ++i) {
    known.push_back(is_manifests_
                        ? manifests_argument()
                        : Place(Place::Kind::anything, i < names_.size() ? names_[i] : ""));
  }
  return known;
}

}  // namespace ktune::python
