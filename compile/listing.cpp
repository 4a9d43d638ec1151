#include "compile/listing.hpp"

#include "cache/compression.hpp"
#include "cache/upkeep.hpp"
#include "compile/binary.hpp"

namespace ktune::detail {

void list_entries(Store& store, const std::function<void(const CacheEntry&)>& visit) {
  store.flush();
  for (const LayerInfo* layer : store.files()) {
    // Gathered first, so that `visit` may use the session.
    std::vector<CacheEntry> entries;
    read_whole(store, *layer, [&](const Contents& contents) {
      entries.clear();
      contents.for_each_binary([&](const StoredBinary& row) {
        if (!row.intact()) return;
        const auto binary = decode<Binary>(decompress(row.payload));
        if (binary.code.empty()) return;  // A refusal, or what was only read from a source.
        const Use use = contents.use_of(row);
        CacheEntry& entry =
            entries.emplace_back(CacheEntry{layer->path(),
                                            row.key.hex(),
                                            row.source,
                                            row.target,
                                            row.compiler,
                                            {},
                                            decode<CompileInputs>(row.inputs).macros,
                                            row.payload.size(),
                                            static_cast<std::uint64_t>(use.hits),
                                            use.last_used / 1'000'000});
        for (const CompiledKernel& kernel : binary.kernels) {
          if (!kernel.symbol.empty()) entry.kernels.push_back(kernel.signature.name);
        }
      });
    });
    std::ranges::stable_sort(entries, {},
                             [](const CacheEntry& e) { return std::tie(e.source, e.target); });
    std::ranges::for_each(entries, std::cref(visit));
  }
}

}  // namespace ktune::detail
