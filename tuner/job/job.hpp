#pragma once

#include <functional>
#include <ktune/function.hpp>
#include <map>
#include <string>
#include <vector>

#include "compile/argument_options.hpp"
#include "core/work/capture/capture.hpp"
#include "core/work/space/shape.hpp"
#include "tuner/elements.hpp"
#include "tuner/trial/compare.hpp"

namespace ktune::detail {

/// A configuration, laid out for a problem.
struct ShapedConfig {
  Values config;
  Shape shape;
};

/// All that a job's buffers must have room for, made on demand. There is at least one.
struct ShapedConfigs {
  std::size_t count = 1;
  std::function<ShapedConfig(std::size_t)> at;
};

/// One argument as a launch of some configuration gets it.
struct BoundArgument {
  std::string name;
  Parameter::Kind kind = Parameter::Kind::value;
  std::string value;          ///< The bytes of one that is passed by value.
  std::int32_t storage = -1;  ///< Where a buffer lies, or -1 for a null one.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;  ///< Of a buffer or a local array.
  bool read_only = false;
  bool reset_each_launch = false;
  Check check;
  std::uint16_t uses = Parameter::unknown_use;
  bool length_follows_configuration = false;

  bool is_output() const { return storage >= 0 && !read_only; }
  bool has(Parameter::Use use) const { return (uses & use) != 0; }
};

/// An argument, and what it takes from each configuration.
struct JobArgument : BoundArgument {
  Type type;
  std::string place;
  std::vector<Leaf> fields;  ///< Of an element, if that is a structure.
  const Expression* value_formula = nullptr;
  const Expression* count_formula = nullptr;
  std::optional<std::string> expected;
  std::uint16_t multiple = 1;  ///< As the default configuration's parameter has it.
};

/// Where each storage lies in the application's memory, and how long it is there.
using Origins = std::vector<std::pair<void*, std::uint64_t>>;

/// A kernel, a size and argument contents: all that a search needs but its space.
struct Job {
  DefinitionPtr definition;
  Problem problem;
  std::vector<JobArgument> arguments;
  std::vector<std::string> storages;  ///< The first contents of each. Arguments may share one.
  Origins origins;
  std::map<std::string, std::string> variables;
  std::uint32_t cache_config = 0;  ///< The application's, which stands in for PREFER_NONE.
  Digest data;                     ///< Of the contents, whatever room the configurations need.
  /// Some contents that the manifest leaves open were chosen boldly, and may not suit the kernel.
  bool is_bold = false;

  std::vector<BoundArgument> bind(const ShapedConfig& shaped) const {
    return bind(shaped, problem);
  }
  /// With the formulas worked out for another size.
  std::vector<BoundArgument> bind(const ShapedConfig& shaped, const Problem& size) const;
  bool has_expected_results() const;
  /// What the configuration's times are divided by.
  double work(const ShapedConfig& shaped) const;
};

/// Whether the expression's value may differ from one configuration to another.
bool depends_on_configuration(const Definition& definition, const Expression& expression);

/// What buffers get that have no `fill`.
enum class Filling : std::uint8_t {
  bold,   ///< What tells most, as far as the kernel's uses of them allow.
  plain,  ///< Fractions, and zeros for integers.
};

/// A job with the manifest's arguments, in buffers that have room for every configuration.
Job job_from_manifest(const DefinitionPtr& definition, const Signature& signature,
                      const Problem& problem, const ShapedConfigs& configs,
                      const DeviceInfo& device, Filling filling = Filling::plain);

/// If the launch has the data that the manifest's `expect` is for, gives the capture those results,
/// and its outputs the first contents that they go with.
void add_expected_results(const DefinitionPtr& definition, const Signature& signature,
                          const Problem& problem, const ShapedConfigs& configs,
                          const DeviceInfo& device, Capture& capture);

/// A job with the arguments that an application gave a launch.
Job job_from_capture(const DefinitionPtr& definition, const Signature& signature,
                     const Problem& problem, const ShapedConfigs& configs, Capture capture);

/// Why the manifest does not say enough to launch the kernel, or empty.
std::string reason_it_cannot_run(const Definition& definition);

/// A job with the capture's arguments, or else the manifest's.
Job job_for(const DefinitionPtr& definition, const Signature& signature, const Problem& problem,
            const ShapedConfigs& configs, const DeviceInfo& device,
            Filling filling = Filling::plain);
/// The dynamic shared memory that a captured launch asked for.
std::uint64_t shared_bytes_for(const Definition& definition);

}  // namespace ktune::detail
