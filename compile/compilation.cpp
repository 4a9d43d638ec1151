#include "compile/compilation.hpp"

#include <fmt/core.h>

#include <deque>

#include "compile/attempt.hpp"
#include "compile/diagnosis.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_choices = 4096;

/// Finds the compiler that takes a source.
class Compilation {
 public:
  Compilation(const CompileContext& context, const Definition& definition,
              const CompileInputs& inputs, const Target& target)
      : context_(context),
        definition_(definition),
        inputs_(inputs),
        target_(target),
        choice_key_(hash_values(definition.sources->digest, inputs.target, inputs.flags)) {
    if (context_.choices != nullptr && inputs_.compiler.empty())
      settled_ = context_.choices->find(choice_key_);
  }

  Inspection inspection() { return read_for_best_compiler(false).inspection(); }

  /// A binary with no code.
  Binary reading() { return read_for_best_compiler(false).finished({}); }

  Binary run() {
    CompileAttempt& best = read_for_best_compiler(inputs_.compiles());
    if (!inputs_.compiles()) {
      Binary answer{.own_values = best.inspection().own_values};
      for (const Signature& kernel : best.inspection().kernels) {
        if (inputs_.asks_signatures) answer.kernels.push_back({kernel});
      }
      return best.finished(std::move(answer));
    }
    check_variants(definition_, best.inspection().library_macros);
    try {
      return build(best);
    } catch (const CompilerLost&) {
      throw;
    } catch (const NeedsSpecificTarget&) {
      throw;
    } catch (const CompileError& error) {
      return build_with_other_compiler(best, error);
    }
  }

 private:
  bool is_second_installed() const {
    return has_second_compiler(target_) &&
           !context_.own_toolchain.second_compiler(target_).identity.empty();
  }
  /// Whether the source decides, and there are two to choose from.
  bool has_choice() const {
    return is_second_installed() && inputs_.compiler.empty() && !target_.compiler.empty() &&
           !needs_translation(inputs_.language, target_.backend->table());
  }
  bool starts_with_second() const {
    if (!has_second_compiler(target_)) return false;
    if (inputs_.compiler.empty())
      return settled_.value_or(target_.compiler.empty() && is_second_installed());
    return inputs_.compiler == target_.backend->table().compiler_names[1] && is_second_installed();
  }

  CompileAttempt& read(CompileAttempt::Plan plan) {
    CompileAttempt& attempt = attempts_.emplace_back(context_, definition_, inputs_, target_, plan);
    attempt.read();
    return attempt;
  }

  CompileAttempt& read_for_best_compiler(bool will_compile) {
    if (starts_with_second()) return read({.is_second = true});
    try {
      read({.may_stop = has_choice(), .reads_ahead = will_compile && !settled_});
    } catch (const CompilerLost&) {
      throw;
    } catch (const CompileError&) {
      // The options may be the second compiler's.
      if (attempts_.back().has_environment() || !has_choice()) throw;
      return read({.is_second = true});
    }
    const Inspection& seen = attempts_.back().inspection();
    const bool needs_second = !seen.missing_header.empty() || !seen.foreign_layout.empty() ||
                              (!seen.host_code.empty() && !settled_);
    return needs_second && has_choice() ? read({.is_second = true}) : attempts_.back();
  }

  Binary build(CompileAttempt& attempt) const {
    Binary binary = attempt.build();
    if (context_.choices != nullptr && has_second_compiler(target_) && inputs_.compiler.empty())
      context_.choices->remember(choice_key_, attempt.is_second());
    return binary;
  }

  /// Reports the errors of whichever compiler came nearer.
  Binary build_with_other_compiler(const CompileAttempt& failed, const CompileError& first_error) {
    if (settled_ || !has_choice()) throw first_error;
    try {
      return build(read({.is_second = !failed.is_second()}));
    } catch (const CompilerLost&) {
      throw;
    } catch (const CompileError&) {
      const std::size_t errors = attempts_.back().error_count();
      if (!failed.is_second() && errors != 0 && errors < failed.error_count()) throw;
    } catch (const PluginFailure&) {  // NOLINT(bugprone-empty-catch): a broken one has no say.
    }
    throw first_error;
  }

  const CompileContext& context_;
  const Definition& definition_;
  const CompileInputs& inputs_;
  const Target& target_;
  Digest choice_key_;
  std::optional<bool> settled_;  ///< Whether the second compiler took another variant.
  std::deque<CompileAttempt> attempts_;
};

}  // namespace

std::optional<bool> CompilerChoices::find(const Digest& source) {
  const std::scoped_lock lock(mutex_);
  const auto known = choices_.find(source);
  return known == choices_.end() ? std::nullopt : std::optional(known->second);
}

void CompilerChoices::remember(const Digest& source, bool is_second) {
  const std::scoped_lock lock(mutex_);
  if (choices_.size() >= most_choices) choices_.clear();
  choices_[source] = is_second;
}

bool is_native(const Definition& definition, const Backend& backend) {
  return (backend.table().native_languages & static_cast<std::uint32_t>(definition.language)) != 0;
}

std::string failure_summary(const Definition& definition, const Target& target) {
  return fmt::format("{} does not compile for {}", definition.file, target.id);
}

const Target* usual_target_for(Toolchain& toolchain, const Definition& definition) {
  for (const Backend* backend : backends()) {
    try {
      if (backend->table().usual_target == nullptr || !is_native(definition, *backend)) continue;
      const Target& target =
          toolchain.target(backend->name() + ':' + backend->table().usual_target);
      if (!target.compiler.empty() || !toolchain.second_compiler(target).identity.empty())
        return &target;
    } catch (const PluginFailure&) {
      continue;  // It cannot be used.
    }
  }
  return nullptr;
}

std::vector<Signature> inspect_only(Toolchain& toolchain, const Definition& definition,
                                    const Values& tuned, const Target* target) {
  static const Target& none = *new Target;
  if (target == nullptr) target = usual_target_for(toolchain, definition);
  if (target == nullptr) target = &none;
  const CompileContext context{toolchain, toolchain, nullptr, nullptr, SIZE_MAX};
  return Compilation(context, definition, compile_inputs(definition, tuned, *target), *target)
      .inspection()
      .kernels;
}

Inspection inspect_launches(Toolchain& toolchain, const Definition& definition,
                            const Target& target) {
  const CompileContext context{
      .toolchain = toolchain, .own_toolchain = toolchain, .jobs = SIZE_MAX, .reads_launches = true};
  return Compilation(context, definition, compile_inputs(definition, {}, target), target)
      .inspection();
}

Binary read_only(Toolchain& toolchain, const Definition& definition, const CompileInputs& inputs,
                 const Target& target) {
  const CompileContext context{toolchain, toolchain, nullptr, nullptr, SIZE_MAX};
  return Compilation(context, definition, inputs, target).reading();
}

Binary compile(const CompileContext& context, const Definition& definition,
               const CompileInputs& inputs, const Target& target) {
  return Compilation(context, definition, inputs, target).run();
}

}  // namespace ktune::detail
