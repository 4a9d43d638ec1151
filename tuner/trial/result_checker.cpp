#include "tuner/trial/result_checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.hpp"

namespace ktune::detail {
namespace {

bool all_zero(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

CheckOutcome verdict_on(const std::string& name, const RightResults& expectation,
                        std::string_view results) {
  const std::optional<RightResults::Difference> difference = expectation.difference(results);
  if (!difference) return {};
  CheckOutcome outcome{.wrong = name + ": " + difference->text,
                       .left_untouched = difference->is_untouched};
  if (!difference->is_untouched) {
    outcome.mismatch.place = fmt::format("{}[{}]", name, difference->index);
    expectation.add_sample(results, difference->index, outcome.mismatch);
  }
  return outcome;
}

}  // namespace

void ResultChecker::use_device(const Device& device, const ComparatorCode& code) {
  comparator_.emplace(device, code);
  try {
    for (const BoundArgument& argument : staged_.arguments) {
      if (argument.is_output()) storages_[argument.storage].keep_copy_on_device();
    }
    for (auto& [argument, reference] : of_job_.buffers) {
      Memory copy(device, reference.expectation.bytes().size());
      copy.write(std::as_bytes(std::span(reference.expectation.bytes())));
      reference.on_device = std::move(copy);
    }
  } catch (const DeviceError& error) {
    log(Level::debug, fmt::format("some results are compared on the host: {}", error.what()));
  }
}

void ResultChecker::keep_pointers(const Links& links) {
  for (auto& [index, bytes] : expected_) {
    const BoundArgument& argument = staged_.arguments[index];
    if (argument.storage != links.storage) continue;
    for (const std::uint64_t place : links.places) {
      if (place >= argument.offset && place - argument.offset + sizeof(void*) <= bytes.size())
        storages_[links.storage]
            .first(place, sizeof(void*))
            .copy(&bytes[place - argument.offset], sizeof(void*));
    }
  }
}

std::string ResultChecker::stray_write() {
  for (std::size_t index = 0; index < storages_.size(); ++index) {
    std::vector<const BoundArgument*> users;
    for (const BoundArgument& argument : staged_.arguments) {
      if (std::cmp_equal(argument.storage, index)) users.push_back(&argument);
    }
    if (users.empty()) continue;
    if (std::ranges::any_of(users, &BoundArgument::is_output))
      std::erase_if(users, [](const BoundArgument* user) { return !user->is_output(); });
    const BoundArgument& first = *std::ranges::min(users, {}, &BoundArgument::offset);
    const BoundArgument& last = *std::ranges::max(
        users, {}, [](const BoundArgument* user) { return user->offset + user->bytes; });
    if (!storages_[index].intact_from(last.offset + last.bytes))
      return fmt::format("it wrote past the end of {}", last.name);
    if (!storages_[index].intact_before(first.offset))
      return fmt::format("it wrote before the start of {}", first.name);
  }
  return {};
}

bool ResultChecker::is_intact_after(const BoundArgument& argument, std::uint64_t bytes) {
  Storage& storage = storages_[argument.storage];
  const std::uint64_t end =
      std::min<std::uint64_t>(argument.offset + bytes, storage.window().size());
  const std::string_view rest = storage.window().substr(end);
  return storage.read(end, rest.size()) == rest;
}

std::string ResultChecker::stray_write_of_probe() {
  for (const BoundArgument& argument : staged_.arguments) {
    if (!argument.is_output()) continue;
    Storage& storage = storages_[argument.storage];
    if (!storage.intact_after_window() || !is_intact_after(argument, before(argument).size()))
      return fmt::format("it wrote past the end of {}", argument.name);
    if (!storage.intact_before(0))
      return fmt::format("it wrote before the start of {}", argument.name);
  }
  return {};
}

std::string_view ResultChecker::before(const BoundArgument& argument) const {
  const Storage& storage = storages_[argument.storage];
  if (!staged_.probe) return storage.first(argument.offset, argument.bytes);
  // A probe does not know how long a buffer is at its size, and so also sees what lies beyond that.
  return storage.window().substr(
      argument.offset, argument.length_follows_configuration ? argument.bytes : std::string::npos);
}

std::string_view ResultChecker::after(const BoundArgument& argument) {
  return storages_[argument.storage].read(argument.offset, before(argument).size());
}

Check ResultChecker::adapted(Check check) const {
  if (!staged_.probe) return check;
  const ProbeData data = staged_.probe->data;
  check.rigour = data == ProbeData::large ? Check::Rigour::rough_probe
                 : data == ProbeData::both_signs || data == ProbeData::sparse
                     ? Check::Rigour::cancelling_probe
                     : Check::Rigour::probe;
  return check;
}

Change ResultChecker::adopt(References& references, const Variables& now, const Variables& first) {
  references = {.first_variables = first};
  Change change = Change::none;
  for (std::size_t i = 0; i < staged_.arguments.size(); ++i) {
    const BoundArgument& argument = staged_.arguments[i];
    if (!argument.is_output() || before(argument).empty()) continue;
    const std::string_view results = after(argument);
    const bool is_compared = argument.check.compare != Compare::none;
    const bool is_expected = is_compared && !staged_.probe && expected_.contains(i);
    if (is_expected) unscramble_untouched(i, results);
    const std::string_view right = is_expected ? expected_[i] : results;
    if (is_compared || !staged_.probe)
      change = std::max(change, change_between(argument.check.scalar, before(argument), right));
    // If the reference goes beyond a length, that is not the buffer's at this size.
    if (!is_compared && staged_.probe && is_intact_after(argument, argument.bytes))
      references.bounded.push_back(i);
    if (!is_compared) continue;
    // The length of this one is that of the reference's launch, and another's may be longer.
    const Storage& storage = storages_[argument.storage];
    const std::string_view all =
        staged_.probe ? storage.window().substr(argument.offset)
                      : storage.first(argument.offset, storage.size() - argument.offset);
    references.buffers.emplace(i, Reference{{adapted(argument.check), std::string(right), all}});
  }
  for (const auto& [name, bytes] : now) {
    const Check& check = staged_.written_variables.at(name);
    const std::string& old = references.first_variables.at(name);
    const auto expected = staged_.expected_variables.find(name);
    const std::string& right =
        expected == staged_.expected_variables.end() ? bytes : expected->second;
    change = std::max(change, change_between(check.scalar, old, right));
    references.variables.emplace(name, RightResults(adapted(check), right, old));
  }
  return change;
}

std::string ResultChecker::why_useless(Change change) {
  if (change == Change::none)
    return "it changed no buffer. Give the inputs values that produce a result (in a manifest, "
           "with `fill`)";
  if (change == Change::only_to_nan)
    return "it wrote only NaN. Give the inputs values that the kernel is meant for (in a manifest, "
           "with `fill`)";
  if (change == Change::some || staged_.probe) return {};
  for (const BoundArgument& input : staged_.arguments) {
    if (input.storage < 0 || input.bytes == 0 || !input.has(Parameter::reads) ||
        !all_zero(before(input)))
      continue;
    return fmt::format(
        "it wrote only zeros, and {} is all zeros. Give that other values (in a manifest, with "
        "`fill`)",
        input.name);
  }
  return {};
}

bool ResultChecker::scramble(bool changed_nothing) {
  bool scrambled = false;
  for (const auto& [index, reference] : of_job_.buffers) {
    const BoundArgument& argument = staged_.arguments[index];
    if (!argument.has(Parameter::writes) ||
        std::ranges::count(staged_.arguments, argument.storage, &BoundArgument::storage) > 1)
      continue;
    const bool is_each = argument.check.compare == Compare::each;
    const bool is_read = argument.has(Parameter::reads);
    const bool is_idle = !reference.expectation.difference(before(argument));
    if (is_read ? !changed_nothing || argument.has(Parameter::steers) || !expected_.empty()
                : !is_idle && (!is_each || argument.check.scalar == Scalar::other ||
                               !reference.expectation.forgives_idleness()))
      continue;
    if (expected_.contains(index)) {
      if (!is_each) continue;
      unscrambled_[index] = before(argument);
    }
    const std::span<char> bytes = storages_[argument.storage].edit(argument.offset, argument.bytes);
    // What nobody writes counts in a sum, and an update of a large value may be rounded away.
    if (!is_each || (is_read && !all_zero(before(argument)))) {
      std::ranges::fill(bytes, 0);
    } else {
      fill_with_noise(bytes, argument.check.scalar);
    }
    scrambled = true;
  }
  return scrambled;
}

void ResultChecker::unscramble_untouched(std::size_t index, std::string_view results) {
  const auto first = unscrambled_.extract(index);
  if (!first) return;
  const BoundArgument& argument = staged_.arguments[index];
  const std::span<char> bytes = storages_[argument.storage].edit(argument.offset, argument.bytes);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (results[at] == bytes[at]) bytes[at] = first.mapped()[at];
  }
}

bool ResultChecker::surely_agrees(const BoundArgument& argument, const Reference& reference) {
  if (!comparator_ || !reference.on_device || reference.on_device->size() != argument.bytes)
    return false;
  // In the other modes, errors in the elements may add up, so only equal bits are sure.
  const bool each = argument.check.compare == Compare::each;
  const auto [memory, offset] = storages_[argument.storage].locate(argument.offset);
  return comparator_->surely_agree(memory, offset, *reference.on_device,
                                   each ? argument.check.scalar : Scalar::other,
                                   reference.expectation.sure_tolerance());
}

CheckOutcome ResultChecker::compare(const References& references, const Variables& now) {
  for (const std::size_t index : references.bounded) {
    const BoundArgument& argument = staged_.arguments[index];
    if (!is_intact_after(argument, argument.bytes))
      return {fmt::format("it wrote past the end of {}", argument.name)};
  }
  for (const auto& [index, reference] : references.buffers) {
    const BoundArgument& argument = staged_.arguments[index];
    if (surely_agrees(argument, reference)) continue;
    CheckOutcome outcome = verdict_on(argument.name, reference.expectation, after(argument));
    if (!outcome.wrong.empty()) return outcome;
  }
  for (const auto& [name, expectation] : references.variables) {
    // One whose size follows the configuration can only be scratch space.
    const auto results = now.find(name);
    if (results == now.end() || results->second.size() != expectation.bytes().size()) continue;
    CheckOutcome outcome = verdict_on("the variable " + name, expectation, results->second);
    if (!outcome.wrong.empty()) return outcome;
  }
  return {};
}

CheckOutcome ResultChecker::verify(const Verify& request, const Variables& first_variables,
                                   const Variables& now) {
  CheckOutcome outcome{staged_.probe ? stray_write_of_probe() : stray_write()};
  outcome.overran = !outcome.wrong.empty();

  References& references = staged_.probe ? of_probe_ : of_job_;
  if (!outcome.overran && request.as_reference) {
    const Change change = adopt(references, now, first_variables);
    outcome.useless = why_useless(change);
    outcome.again = request.may_scramble && scramble(change == Change::none);
    return outcome;
  }
  // With a check of the caller's own, no reference has been run.
  for (std::size_t i = 0; !staged_.probe && i < staged_.arguments.size(); ++i) {
    const BoundArgument& argument = staged_.arguments[i];
    if (expected_.contains(i) && argument.is_output() && !references.buffers.contains(i))
      references.buffers.emplace(i, Reference{{argument.check, expected_[i], before(argument)}});
  }
  if (!outcome.overran) outcome = compare(references, now);
  // A configuration that is wrong may have written where it should not.
  if (!outcome.wrong.empty()) {
    for (Storage& storage : storages_) storage.mark_changed();
  }
  return outcome;
}

}  // namespace ktune::detail
