// libFuzzer's entry points, for the subject that KTUNE_FUZZ_SUBJECT names. See scripts/fuzz.

#include <cstdint>
#include <cstdlib>

#include "base/files.hpp"
#include "base/text.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace {

const ktune::fuzz::Subject* chosen = nullptr;
ktune::fuzz::Inputs chosen_seeds;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

/// Writes the seeds into the folder in KTUNE_FUZZ_CORPUS, if that is set.
int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  using namespace ktune;
  for (const fuzz::Subject* subject : fuzz::subjects) {
    if (subject->name == detail::environment("KTUNE_FUZZ_SUBJECT")) chosen = subject;
  }
  fuzz::require(chosen != nullptr, "KTUNE_FUZZ_SUBJECT names a subject");
  chosen_seeds = chosen->seeds();
  const std::string corpus = detail::environment("KTUNE_FUZZ_CORPUS");
  for (std::size_t i = 0; i < chosen_seeds.size() && !corpus.empty(); ++i)
    detail::write_file(corpus + "/seed-" + std::to_string(i), chosen_seeds[i]);
  return 0;
}

/// Edits of single bytes seldom leave a program that parses.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, room);
  std::mt19937 random(seed);
  char* text = reinterpret_cast<char*>(data);
  return ktune::fuzz::mutate({text, size}, chosen_seeds, random).copy(text, room);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->check({reinterpret_cast<const char*>(data), size});
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
