#include "jit/arguments/recipes.hpp"

#include <fmt/core.h>

#include <array>

#include "jit/arguments/arguments.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {
namespace {

struct WorkedOut {
  std::uint64_t serial = 0;
  std::vector<DescriptorShape> shapes;
};

WorkedOut& worked_out_for(std::uint64_t serial) {
  thread_local std::array<WorkedOut, 32> lately;
  return lately[serial % lately.size()];
}

}  // namespace

Recipes::Recipes(const ArgumentTrees& trees, const Device& device)
    : trees_(trees), device_(device) {
  for (std::size_t i = 0; i < trees.parameters().size(); ++i) {
    if (trees.parameters()[i].has_recipe) parameters_.push_back(i);
  }
  if (parameters_.empty()) return;
  room_bytes_ = ArgumentPacker::room_for(trees.parameters(), &FlatParameter::place);
  size_sources_ = detail::size_sources(trees.definition(), trees.signature());
  descriptors_.emplace(device);
}

std::uint64_t Recipes::new_serial() {
  static std::atomic<std::uint64_t> serials{0};
  return ++serials;
}

const std::vector<DescriptorShape>* Recipes::recall(std::uint64_t serial) {
  const WorkedOut& known = worked_out_for(serial);
  return known.serial == serial ? &known.shapes : nullptr;
}

const std::vector<DescriptorShape>& Recipes::work_out(std::uint64_t serial,
                                                      const Bindings& bindings) const {
  WorkedOut& made = worked_out_for(serial);
  made.serial = 0;
  made.shapes.clear();
  for (const std::size_t index : parameters_)
    made.shapes.push_back(
        descriptor_for(trees_.definition(), trees_.parameters()[index], bindings));
  made.serial = serial;
  return made.shapes;
}

void Recipes::pack(const std::vector<DescriptorShape>& shapes, Arguments flat, void* stream,
                   ArgumentPacker& packer) const {
  const Definition& definition = trees_.definition();
  for (std::size_t n = 0; descriptors_ && n < parameters_.size(); ++n) {
    const std::size_t index = parameters_[n];
    const FlatParameter& parameter = trees_.parameters()[index];
    if (flat[index].kind == Parameter::Kind::value) continue;
    const bool is_others = parameter.same_as >= 0 && flat[index].data == nullptr;
    const Argument& buffer = flat[is_others ? parameter.same_as : index];
    if (std::uint64_t unused = 0;
        !is_others && (buffer.type != parameter.type || buffer.owner != nullptr ||
                       buffer.kind != Parameter::Kind::buffer))
      adapt_parameter(definition, parameter, parameter.place.parameter_of(index), parameter.type,
                      buffer, &device_, unused);
    if (buffer.data == nullptr || buffer.bytes < shapes[n].bytes()) [[unlikely]] {
      throw InputError(
          fmt::format("{}: \"{}\" describes {} bytes, but its buffer {}", definition.label(),
                      parameter.name, shapes[n].bytes(),
                      buffer.data == nullptr ? "is null" : fmt::format("has {}", buffer.bytes)));
    }
    try {
      packer.set_descriptor(index, parameter.place, *descriptors_, shapes[n], buffer.data, stream);
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}: \"{}\": {}", definition.label(), parameter.name, error.what()));
    }
  }
}

}  // namespace ktune::detail
