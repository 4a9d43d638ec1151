#pragma once

#include <map>
#include <mutex>
#include <string>

#include "plugins/opencl/context.hpp"
#include "plugins/opencl/program.hpp"

namespace ktune::plugin::opencl {

/// Callers hold device().serialize().
class Function {
 public:
  Function(Context& context, std::string name, Owned<cl_kernel> kernel, const Binary& binary);

  const Device& device() const { return context_->device(); }
  cl_kernel get() const { return kernel_.get(); }
  const ktune_resources& resources() const { return resources_; }

  void launch(const ktune_launch& launch);
  /// The mean of `count` launches in a row, in milliseconds.
  double time(const ktune_launch& launch, std::uint32_t count);

 private:
  void validate(const ktune_launch& launch) const;
  void enqueue(const ktune_launch& launch, cl_command_queue queue, cl_event* event);

  Context* context_;
  std::string name_;
  Owned<cl_kernel> kernel_;
  ktune_resources resources_;
  cl_uint parameter_count_;
  std::mutex arguments_mutex_;  ///< A cl_kernel holds its arguments until it is enqueued.
};

/// Callers hold device().serialize().
class Module {
 public:
  Module(Context& context, Binary binary);

  const Device& device() const { return context_->device(); }
  Function& function(const std::string& name);

 private:
  Context* context_;
  Binary binary_;  ///< Without its code.
  Program program_;
  std::mutex functions_mutex_;
  std::map<std::string, Function> functions_;
};

}  // namespace ktune::plugin::opencl
