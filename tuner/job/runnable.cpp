#include "tuner/job/runnable.hpp"

#include <algorithm>

#include "compile/inputs.hpp"
#include "core/work/space/modes.hpp"

namespace ktune::detail {

void RunnableConfig::add(const Job& job, const WantedBinary& wanted, ObtainedBinary obtained) {
  const Definition& definition = *job.kernels[wanted.kernel].definition;
  const CompiledKernel& compiled =
      obtained.binary->kernel(definition, entry_with(definition, wanted.macros));
  binaries.push_back({wanted, std::move(obtained), &compiled});
}

const ReadyBinary& RunnableConfig::binary_for(const Job& job, const JobLaunch& launch) const {
  if (job.step == nullptr) return binaries.front();
  const auto found = std::ranges::find_if(
      binaries, [&](const WantedBinary& each) { return each == launch.binary; });
  if (found == binaries.end())
    throw InputError("it needs another binary than at the size that is tuned");
  return *found;
}

Digest RunnableConfig::key() const {
  Digest key;
  for (const ReadyBinary& binary : binaries)
    key = hash_values(key, binary.obtained.key, binary.compiled->symbol);
  return key;
}

void RunnableConfig::settle(const Job& job, JobLaunch& launch, const Limits& limits) const {
  if (is_settled) return;
  const CompiledKernel& compiled = *binary_for(job, launch).compiled;
  std::optional<Misfit> misfit =
      check_fit(launch.shape, compiled.signature, compiled.resources, limits);
  if (!misfit)
    misfit = settle_modes(*job.kernels[launch.binary.kernel].definition, launch.config,
                          launch.problem, compiled.signature, &limits, launch.shape);
  if (misfit) throw InputError(misfit->explain(launch.shape));
}

std::uint32_t alignment_needed(const Signature& own, const Signature& usual) {
  const auto of_elements = [](const Signature& signature, const FlatParameter& buffer) {
    const std::uint32_t element = element_layout(signature, buffer);
    return element < signature.layouts.size() ? signature.layouts[element].alignment : 1;
  };
  const std::vector<FlatParameter> own_parameters = flat_parameters(own);
  const std::vector<FlatParameter> usual_parameters = flat_parameters(usual);
  std::uint32_t needed = 1;
  for (std::size_t i = 0; i < std::min(own_parameters.size(), usual_parameters.size()); ++i) {
    if (own_parameters[i].kind != Parameter::Kind::buffer ||
        own_parameters[i].describes != FlatParameter::Describes::nothing)
      continue;
    const std::uint32_t alignment =
        std::max(of_elements(own, own_parameters[i]), own.widest_access);
    if (alignment > of_elements(usual, usual_parameters[i])) needed = std::max(needed, alignment);
  }
  return needed;
}

}  // namespace ktune::detail
