#include "tests/conformance/harness/context.hpp"

#include <algorithm>

namespace ktune::harness {

PackedLaunch::PackedLaunch(const Shape& shape, std::vector<Argument> arguments)
    : arguments_(std::move(arguments)) {
  for (const Argument& argument : arguments_) {
    addresses_.push_back(argument.address());
    sizes_.push_back(argument.size());
  }
  launch_.dimensions = shape.dimensions;
  std::ranges::copy(shape.block, launch_.block);
  std::ranges::copy(shape.grid, launch_.grid);
  launch_.shared_bytes = shape.shared_bytes;
  launch_.cache_config = shape.cache_config;
  launch_.argument_count = static_cast<std::uint32_t>(arguments_.size());
  launch_.arguments = addresses_.data();
  launch_.argument_sizes = sizes_.data();
  launch_.stream = shape.stream;
  launch_.shared_carveout = shape.shared_carveout;
  launch_.modes = shape.modes;
}

Context::Context(const Plugin& plugin, std::uint32_t index)
    : table_(plugin.table()), index_(index) {
  ktune_context* context = nullptr;
  check(table_->open_context(index, &context));
  handle_ = {context, table_->release_context};
}

Context::Context(const Plugin& plugin, const ktune_native& native) : table_(plugin.table()) {
  ktune_context* context = nullptr;
  check(table_->adopt_context(&native, &index_, &context));
  handle_ = {context, table_->release_context};
}

ktune_native Context::native() const {
  auto native = sized<ktune_native>();
  table_->get_native(get(), &native);
  return native;
}

Owned<void> Context::allocate(std::size_t size) const {
  ktune_memory memory = nullptr;
  check(table_->allocate(get(), size, &memory));
  return {memory, std::bind_front(table_->release_memory, get())};
}

Owned<void> Context::create_stream() const {
  ktune_stream stream = nullptr;
  check(table_->create_stream(get(), &stream));
  return {stream, std::bind_front(table_->release_stream, get())};
}

void Context::synchronize(ktune_stream stream) const { check(table_->synchronize(get(), stream)); }

void Context::write(ktune_memory to, std::size_t offset, const void* from, std::size_t size) const {
  check(table_->write(get(), to, offset, from, size));
}

void Context::read(void* to, ktune_memory from, std::size_t offset, std::size_t size) const {
  check(table_->read(get(), to, from, offset, size));
}

ktune_resources Function::resources() const {
  auto resources = sized<ktune_resources>();
  check(table_->get_resources(handle_, &resources));
  return resources;
}

void Function::launch(const Shape& shape, const std::vector<Argument>& arguments) const {
  check(table_->launch(handle_, PackedLaunch(shape, arguments).get()));
}

double Function::time(const Shape& shape, const std::vector<Argument>& arguments,
                      std::uint32_t count) const {
  double milliseconds = -1;
  const PackedLaunch launch(shape, arguments);
  check(count == 0 ? table_->time_launch(handle_, launch.get(), &milliseconds)
                   : table_->time_launches(handle_, launch.get(), count, &milliseconds));
  return milliseconds;
}

Module::Module(const Context& context, const Binary& binary)
    : table_(context.table()), entries_(binary.entries) {
  // The plugin may not keep the bytes, so it gets a copy that is spoilt afterwards.
  std::string bytes = binary.bytes;
  ktune_module* module = nullptr;
  check(table_->load(context.get(), bytes.data(), bytes.size(), &module));
  handle_ = {module, table_->release_module};
  std::ranges::fill(bytes, '?');
}

Function Module::function(const std::string& name) const {
  const auto entry = entries_.find(name);
  const std::string& symbol = entry != entries_.end() ? entry->second.symbol : name;
  ktune_function* function = nullptr;
  check(table_->get_function(get(), symbol.c_str(), &function));
  return {table_, function};
}

Variable Module::variable(const std::string& name) const {
  Variable variable;
  check(table_->get_variable(get(), name.c_str(), &variable.memory, &variable.size));
  return variable;
}

}  // namespace ktune::harness
