#include "tuner/step/step_buffers.hpp"

#include <algorithm>
#include <map>
#include <set>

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

/// The storages that a call is given, and those that pointers in them or in variables lead to.
std::set<std::int32_t> storages_reached_by(const CallLaunches& call,
                                           const std::multimap<std::int32_t, std::int32_t>& links) {
  std::vector<std::int32_t> pending{-1};
  for (const CallLaunch& launch : call) {
    for (const JobArgument& argument : launch.arguments) pending.push_back(argument.storage);
  }
  std::set<std::int32_t> reached;
  while (!pending.empty()) {
    const std::int32_t storage = pending.back();
    pending.pop_back();
    if (!reached.insert(storage).second) continue;
    for (auto [link, end] = links.equal_range(storage); link != end; ++link)
      pending.push_back(link->second);
  }
  return reached;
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
    stretch.is_workspace = true;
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
  for (const ReachedBuffer& buffer : capture.reached)
    reached.push_back(reached_argument(job.kernels[buffer.kernel], buffer));
  std::multimap<std::int32_t, std::int32_t> links;
  for (const Links& each : job.links) links.emplace(each.storage, each.target);
  for (std::size_t call = 0; call < calls.size(); ++call) {
    const std::set<std::int32_t> storages = storages_reached_by(calls[call], links);
    for (std::size_t i = 0; i < reached.size(); ++i) {
      if (reached[i].bytes != 0 && storages.contains(reached[i].storage))
        uses.push_back({&reached[i], &job.kernels[capture.reached[i].kernel], call});
    }
  }
  const auto storage_of = [](const BufferUse& use) { return use.argument->storage; };
  std::ranges::stable_sort(uses, {}, storage_of);
  std::vector<JobArgument> stretches = stretches_of(uses);
  for (JobArgument& stretch : stretches) {
    describe_stretch(stretch, std::ranges::equal_range(uses, stretch.storage, {}, storage_of),
                     calls.size());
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
