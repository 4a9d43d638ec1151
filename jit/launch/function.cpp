#include <algorithm>
#include <ktune/function.hpp>

#include "base/access.hpp"
#include "jit/launch/function_state.hpp"

namespace ktune {

using detail::Access;

Launch Launch::cluster(const Grid& blocks) const {
  Launch launch = *this;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (blocks[axis] == 0 || blocks[axis] > UINT8_MAX)
      throw InputError("no device has clusters of " + to_string(blocks) + " blocks");
    launch.cluster_blocks[axis] = static_cast<std::uint8_t>(blocks[axis]);
  }
  return launch;
}

void Function::launch_with(const Launch& shape, Arguments arguments) const {
  state_->launch(shape, arguments);
}

TuneResult Function::tune_with(const TuneOptions& options, const Launch& shape,
                               Arguments arguments) const {
  return state_->tune(options, shape, arguments);
}

Plan Function::plan(const Launch& shape, const Values& sizes) const {
  std::shared_ptr<detail::PlanState> plan = state_->plan(shape, sizes);
  plan->function = state_;
  return Access::make<Plan>(std::move(plan)).on(shape.stream);
}

void Function::write_variable(std::string_view name, std::span<const std::byte> bytes) const {
  state_->modules().write(std::string(name), bytes);
}

void Function::read_variable(std::string_view name, std::span<std::byte> bytes) const {
  state_->modules().read(std::string(name), bytes);
}

const Signature& Function::signature() const { return state_->first().kernel->signature; }
const Resources& Function::resources() const { return state_->first().resources; }
const Device& Function::device() const { return state_->device(); }

const Grid& Plan::grid() const { return state_->chosen.shape.grid; }
const Block& Plan::block() const { return state_->chosen.shape.block; }
Grid Plan::cluster() const { return state_->chosen.shape.modes.cluster_grid(); }
const Values& Plan::config() const { return state_->config; }
bool Plan::tuned() const { return state_->chosen.tuned; }
const Resources& Plan::resources() const { return state_->chosen.build->resources; }

std::size_t Plan::shared_bytes() const {
  return std::max<std::size_t>(state_->prepared.launch.shared_bytes, state_->request.shared_bytes);
}

void* Plan::native() const {
  const auto native = Access::state(state_->function->device())->plugin().get_native_function;
  return native == nullptr ? nullptr : native(state_->chosen.build->function);
}

void Plan::launch_with(Arguments arguments) const {
  state_->function->launch(*state_, stream_, arguments, nullptr);
}

double Plan::time_with(Arguments arguments) const {
  double milliseconds = 0;
  state_->function->launch(*state_, stream_, arguments, &milliseconds);
  return milliseconds;
}

}  // namespace ktune
