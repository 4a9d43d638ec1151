#pragma once

#include <functional>
#include <ktune/function.hpp>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "compile/argument_options.hpp"
#include "core/work/capture/capture.hpp"
#include "core/work/space/shape.hpp"
#include "tuner/elements.hpp"
#include "tuner/job/size_sources.hpp"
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

/// The integers in a buffer's structures, if they decide which memory the kernel reaches.
struct InnerSizes {
  struct Field {
    std::uint32_t offset = 0;
    Scalar scalar = Scalar::other;
  };

  std::uint32_t element_bytes = 0;
  std::vector<Field> fields;
};
KTUNE_FIELDS(InnerSizes::Field, v.offset, v.scalar)
KTUNE_FIELDS(InnerSizes, v.element_bytes, v.fields)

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
  std::uint64_t lead = 0;  ///< The kernel's pointer is so far beyond `offset`.
  ArgumentPlace slot;
  std::optional<DescriptorShape> descriptor;  ///< What the kernel gets in place of the pointer.

  InnerSizes inner_sizes;

  bool is_output() const { return storage >= 0 && !read_only; }
  bool has_address_of(const BoundArgument& other) const {
    return storage == other.storage && offset + lead == other.offset + other.lead;
  }
  bool has(Parameter::Use use) const { return (uses & use) != 0; }
};

/// Whether two bound or captured arguments share memory.
template <class A, class B>
bool overlap(const A& a, const B& b) {
  return a.storage >= 0 && a.storage == b.storage && a.offset < b.offset + b.bytes &&
         b.offset < a.offset + a.bytes;
}

/// An argument, and what it takes from each configuration.
struct JobArgument : BoundArgument {
  Type type;
  std::string place;
  std::vector<Leaf> fields;  ///< Of an element, if that is a structure.
  const Expression* value_formula = nullptr;
  const Expression* count_formula = nullptr;
  /// Its `count`, also where the caller's buffer has taken the place of that.
  const Expression* listed_count = nullptr;
  bool is_workspace = false;  ///< Of a step.
  std::optional<std::string> expected;
  std::uint16_t multiple = 1;  ///< As the default configuration's parameter has it.
  // Of one that is reached through another buffer, as ReachedBuffer has them:
  std::string path;
  std::uint32_t layout = 0;
};

/// Where each storage lies in the application's memory, and how long it is there.
using Origins = std::vector<std::pair<void*, std::uint64_t>>;

/// One of a job's kernels.
struct JobKernel {
  /// The signature is the default configuration's, and must outlive this.
  JobKernel(DefinitionPtr kernel, const Signature& usual, std::string prefix = {})
      : definition(std::move(kernel)),
        signature(&usual),
        parameters(match_arguments(*definition, usual)),
        variable_prefix(std::move(prefix)) {}

  DefinitionPtr definition;
  const Signature* signature;
  std::vector<FlatParameter> parameters;
  std::string variable_prefix;  ///< What the names of its source's variables start with in the job.
};

/// A binary of one of a job's kernels.
struct WantedBinary {
  std::uint32_t kernel = 0;
  Values macros;  ///< The tuned ones.

  friend bool operator==(const WantedBinary&, const WantedBinary&) = default;
};
KTUNE_FIELDS(WantedBinary, v.kernel, v.macros)

struct JobLaunch {
  WantedBinary binary;
  Values config;  ///< The kernel's own.
  Problem problem;
  Range range;
  Shape shape;
  std::vector<BoundArgument> arguments;  ///< One for each flat parameter.
};

/// What one configuration of a job does.
struct JobRun {
  std::vector<BoundArgument> arguments;  ///< The job's own, whose buffers are checked.
  std::vector<JobLaunch> launches;
};

/// Each once, in the order in which they are first launched.
std::vector<WantedBinary> binaries_of(const std::vector<JobLaunch>& launches);

/// Completes a launch's shape, before the arguments that go by that are worked out.
using SettleLaunch = std::function<void(JobLaunch&)>;

/// How a run differs from the one that is tuned. Each may be left out.
struct RunSetting {
  const Problem* problem = nullptr;
  std::function<void(std::vector<BoundArgument>&)>
      change;  ///< Sets other values for the job's arguments.
  SettleLaunch settle;
};

struct RunnableConfig;

/// What a configuration and the default launched in a trial or probe in which they agreed.
struct AgreedLaunches {
  std::vector<JobLaunch> own;
  std::vector<JobLaunch> usual;
};

/// What a job of several launches adds to that of a single kernel. Thread-safe.
class StepLaunches {
 public:
  virtual ~StepLaunches() = default;

  /// Has a parameter for each of the job's arguments that is a number.
  virtual const Signature& signature() const = 0;
  /// The launches for these arguments, whose lengths it sets. Throws an InputError if there can be
  /// none.
  virtual std::vector<JobLaunch> launches(const Values& config,
                                          std::vector<BoundArgument>& arguments,
                                          const SettleLaunch& settle) const = 0;
  /// The scope of the launches that are like those. The first are the ones that were tuned.
  virtual std::vector<std::string> held(const RunnableConfig& runnable,
                                        std::span<const AgreedLaunches> agreed) const = 0;
};

/// A list of launches, a size and argument contents: all that a search needs but its space. A
/// kernel is the list of one.
struct Job {
  DefinitionPtr definition;
  Problem problem;
  std::vector<JobKernel> kernels;
  /// A kernel's are its flat parameters, and then the buffers that it reaches through those.
  std::vector<JobArgument> arguments;
  std::vector<SizeSource> size_sources;
  std::vector<std::string> storages;  ///< The first contents of each. Arguments may share one.
  std::vector<Links> links;
  Origins origins;
  std::map<std::string, std::string> variables;
  std::map<std::string, std::string> expected_variables;  ///< After the launches.
  std::uint32_t cache_config = 0;  ///< The application's, which stands in for PREFER_NONE.
  Digest data;                     ///< Of the contents, whatever room the configurations need.
  /// Some contents that the manifest leaves open were chosen boldly, and may not suit the kernel.
  bool is_bold = false;
  const StepLaunches* step = nullptr;

  /// What its first arguments are the flat parameters of.
  const Signature& signature() const {
    return step != nullptr ? step->signature() : *kernels.front().signature;
  }
  std::vector<BoundArgument> bind(const ShapedConfig& shaped) const;
  /// Throws an InputError if the configuration cannot be launched.
  JobRun run_of(const ShapedConfig& shaped, const RunSetting& setting = {}) const;
  bool has_expected_results() const;
  /// What the configuration's times are divided by.
  double work(const ShapedConfig& shaped) const;
};

/// The arguments, with their formulas worked out.
std::vector<BoundArgument> bind_arguments(const Definition& definition,
                                          std::span<const JobArgument> arguments,
                                          const ShapedConfig& shaped, const Problem& problem);

/// Works out the descriptors among a launch's arguments.
void add_descriptors(const JobKernel& kernel, JobLaunch& launch);

/// For a parameter that has a recipe.
DescriptorShape descriptor_for(const Definition& definition, const FlatParameter& parameter,
                               const Bindings& bindings);

/// Whether the value of an expression with these names may differ from one configuration to
/// another.
bool depends_on_configuration(const Definition& definition, const std::vector<std::string>& names);

/// The name under which a step would have the parameter's buffer.
std::string_view buffer_named_by(const Definition& definition, const FlatParameter& parameter);

/// What buffers get that have no `fill`.
enum class Filling : std::uint8_t {
  bold,   ///< What tells most, as far as the kernel's uses of them allow.
  plain,  ///< Fractions, and zeros for integers.
};

/// A job with the manifest's arguments, in buffers that have room for every configuration. For
/// a step's kernel, `step` has the step's buffers, and the job takes over its storages.
Job job_from_manifest(const DefinitionPtr& definition, const Signature& signature,
                      const Problem& problem, const ShapedConfigs& configs,
                      const DeviceInfo& device, Filling filling = Filling::plain,
                      Job* step = nullptr);

/// If the launch has the data that the manifest's `expect` is for, gives the capture those results,
/// and its outputs the first contents that they go with.
void add_expected_results(const DefinitionPtr& definition, const Signature& signature,
                          const Problem& problem, const ShapedConfigs& configs,
                          const DeviceInfo& device, Capture& capture);

/// One for each of the kernel's flat parameters. Throws an InputError if it now takes others.
std::vector<JobArgument> captured_arguments(const JobKernel& kernel,
                                            std::span<const CapturedArgument> captured);
JobArgument reached_argument(const JobKernel& kernel, const ReachedBuffer& buffer);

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
