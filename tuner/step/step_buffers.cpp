#include "tuner/step/step_buffers.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "core/work/kernel/step.hpp"

namespace ktune::detail {
namespace {

/// One argument of one launch.
struct BufferUse {
  const JobArgument* argument;
  const JobKernel* kernel;
  std::size_t call;
};

template <class A, class B>
bool overlap(const A& a, const B& b) {
  return a.storage == b.storage && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

/// The stretches of the storages that the arguments cover, with nothing else set.
std::vector<JobArgument> stretches_of(std::vector<BufferUse> uses) {
  std::ranges::sort(uses, {}, [](const BufferUse& use) {
    return std::pair(use.argument->storage, use.argument->offset);
  });
  std::vector<JobArgument> stretches;
  for (const BufferUse& use : uses) {
    const JobArgument& own = *use.argument;
    if (stretches.empty() || !overlap(stretches.back(), own))
      stretches.push_back({{.kind = own.kind,
                            .storage = own.storage,
                            .offset = own.offset,
                            .read_only = true,
                            .uses = 0}});
    JobArgument& last = stretches.back();
    last.bytes = std::max(last.bytes, own.offset + own.bytes - last.offset);
  }
  return stretches;
}

bool is_written(const JobArgument& argument) {
  return !argument.read_only && argument.has(Parameter::writes);
}

void describe_stretch(JobArgument& stretch, std::span<const BufferUse> uses, std::size_t calls) {
  const BufferUse* model = nullptr;
  const JobArgument* first = nullptr;
  std::map<std::size_t, std::uint64_t> ends;  // In each call.
  for (const BufferUse& use : uses) {
    const JobArgument& own = *use.argument;
    if (!overlap(stretch, own)) continue;
    if (first == nullptr && (own.uses & (Parameter::reads | Parameter::writes)) != 0) first = &own;
    if (model == nullptr ||
        (is_written(own) && (use.call == model->call || !is_written(*model->argument))))
      model = &use;
    stretch.uses |= own.read_only ? own.uses & ~Parameter::writes : own.uses;
    stretch.read_only = stretch.read_only && own.read_only;
    stretch.reset_each_launch = stretch.reset_each_launch || own.reset_each_launch;
    stretch.length_follows_configuration =
        stretch.length_follows_configuration || own.length_follows_configuration;
    ends[use.call] = std::max(ends[use.call], own.offset + own.bytes);
  }
  if (model == nullptr) return;
  const JobArgument& own = *model->argument;
  stretch.name = prefix_of(*model->kernel->definition) + own.name;
  stretch.type = own.type;
  stretch.place = own.place;
  stretch.check = own.check;
  stretch.inner_sizes = own.inner_sizes;
  // Inputs that only some configurations read may be forms of the same data, so no probe changes
  // them.
  if (stretch.read_only && ends.size() < calls) stretch.check.scalar = Scalar::other;
  stretch.lead = own.offset + own.lead - stretch.offset;
  // What is read only after the step has written it does not come from the caller.
  if (first != nullptr && is_written(*first) && !first->has(Parameter::reads) &&
      !stretch.has(Parameter::steers))
    stretch.uses &= ~Parameter::reads;
  stretch.check.in_place = stretch.has(Parameter::reads);
  const auto is_shorter = [&](const auto& end) {
    return end.second != stretch.offset + stretch.bytes;
  };
  stretch.length_follows_configuration =
      stretch.length_follows_configuration || std::ranges::any_of(ends, is_shorter);
}

void take_step_options(const Job& job, const Capture& capture, JobArgument& stretch) {
  const auto take_as_workspace = [&] {
    stretch.check.compare = Compare::none;
    stretch.uses &= ~(Parameter::reads | Parameter::steers);
    stretch.length_follows_configuration = true;
  };
  if (contains(capture.workspaces, stretch.storage)) take_as_workspace();
  const std::vector<ArgumentOptions>& listed = job.definition->options.args;
  for (const CapturedArgument& given : capture.arguments) {
    if (given.storage < 0 || !overlap(stretch, given)) continue;
    if (!given.name.starts_with('#')) stretch.name = given.name;
    const auto options = std::ranges::find(listed, given.name, &ArgumentOptions::name);
    if (options == listed.end()) continue;
    if (options->compare != Compare::each) stretch.check.compare = options->compare;
    // With no results to compare, only its length shows that a probe wrote too far.
    if (options->compare == Compare::none) stretch.length_follows_configuration = true;
    if (job.definition->step->is_workspace(*options)) take_as_workspace();
    if (options->rtol) stretch.check.rtol = options->rtol;
    if (options->atol) stretch.check.atol = options->atol;
    stretch.reset_each_launch = stretch.reset_each_launch || options->reset_each_launch;
    if (const auto expected = capture.expected.find(given.name); expected != capture.expected.end())
      stretch.expected = expected->second;
  }
}

}  // namespace

std::vector<JobArgument> step_buffers(const Job& job, const Capture& capture,
                                      std::span<const CallLaunches> calls) {
  std::vector<BufferUse> uses;
  for (std::size_t call = 0; call < calls.size(); ++call) {
    for (const CallLaunch& launch : calls[call]) {
      for (const JobArgument& argument : launch.arguments) {
        if (argument.storage >= 0 && argument.bytes != 0)
          uses.push_back({&argument, &job.kernels[launch.kernel], call});
      }
    }
  }
  std::vector<JobArgument> reached;
  reached.reserve(capture.reached.size());
  for (const ReachedBuffer& buffer : capture.reached) {
    const JobKernel& kernel = job.kernels[buffer.kernel];
    reached.push_back(reached_argument(kernel, buffer));
    if (buffer.where.bytes != 0) uses.push_back({&reached.back(), &kernel, 0});
  }
  std::vector<JobArgument> stretches = stretches_of(uses);
  for (JobArgument& stretch : stretches) {
    describe_stretch(stretch, uses, calls.size());
    take_step_options(job, capture, stretch);
  }
  return stretches;
}

void set_lengths(std::span<BoundArgument> buffers, std::span<const JobLaunch> launches) {
  for (BoundArgument& buffer : buffers) {
    if (!buffer.length_follows_configuration) continue;
    std::optional<std::uint64_t> end;
    for (const JobLaunch& launch : launches) {
      for (const BoundArgument& argument : launch.arguments) {
        if (overlap(buffer, argument))
          end = std::max(end.value_or(0), argument.offset + argument.bytes);
      }
    }
    if (end) buffer.bytes = *end - buffer.offset;
  }
}

}  // namespace ktune::detail
