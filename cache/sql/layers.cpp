#include "cache/sql/layers.hpp"

#include <fmt/core.h>

#include "cache/sql/usage.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t memory_layer_bytes = std::uint64_t{256} << 20;
constexpr const char* no_place =
    "there is no cache, since neither KTUNE_CACHE nor XDG_CACHE_HOME is set, and HOME names no "
    "folder";

}  // namespace

Layers::Layers(const StoreSettings& settings) : cache_is_off_(settings.cache_is_off) {
  for (const fs::path& bundle : settings.bundles) layers_.emplace_back(Layer::Kind::bundle, bundle);
  if (!settings.cache.empty()) {
    cache_ = &layers_.emplace_back(Layer::Kind::cache, settings.cache, settings.trust_cache);
    stand_in_ = &layers_.emplace_back(Layer::Kind::cache, private_stand_in(settings.cache), false);
  }
  memory_ = &layers_.emplace_back(Layer::Kind::memory, fs::path());
}

bool Layers::tolerantly(Layer& layer, const std::function<void()>& action, bool quiet) {
  std::string fault;
  for (const bool may_mend : {true, true, false}) {
    try {
      action();
      return true;
    } catch (const SqlError& error) {
      fault = error.what();
      if (!may_mend || !error.is_damage() || layer.kind() != Layer::Kind::cache) break;
    } catch (const CacheError& error) {
      fault = error.what();
      break;
    }
    try {
      if (const std::string done = layer.replace_damaged(); !done.empty())
        layer.warn_once(fmt::format("{} is damaged ({}); {}", layer.title(), fault, done));
    } catch (const CacheError& error) {
      fault = error.what();
      break;
    }
  }
  if (quiet || (&layer == cache_ && cache_->is_lockless())) return false;
  const std::string message = fmt::format("cannot use {}: {}", layer.title(), fault);
  layer.warn_once(
      layer.kind() == Layer::Kind::bundle
          ? message
          : message + ". Until KTUNE_CACHE names a file that works, what is compiled is not kept");
  const std::scoped_lock lock(mutex_);
  last_failure_ = message;
  return false;
}

Layer* Layers::current_cache() {
  return cache_ != nullptr && cache_->is_lockless() ? stand_in_ : cache_;
}

Layer* Layers::writable() {
  if (cache_ == nullptr) return nullptr;
  if (cache_->can_write()) return cache_;
  if (!cache_->is_lockless()) return nullptr;
  cache_->warn_once(
      fmt::format("{} is on a file system without locks that work, so {} is used in "
                  "its place. Set KTUNE_CACHE to a file on a local disk",
                  cache_->title(), stand_in_->path().string()));
  return stand_in_->can_write() ? stand_in_ : nullptr;
}

void Layers::write(const Layer::Body& body, bool essential) {
  if (cache_ != nullptr) {
    Layer& layer = writable() == stand_in_ ? *stand_in_ : *cache_;
    if (tolerantly(layer, [&] { layer.write(body); }, !essential)) return;
  }
  if (essential && !cache_is_off_) {
    if (cache_ == nullptr)
      memory_->warn_once(fmt::format("{}; what is compiled is not kept", no_place));
    const std::scoped_lock lock(mutex_);
    ++failures_;
    if (cache_ == nullptr) last_failure_ = no_place;
  }
  tolerantly(*memory_, [&] {
    memory_->write([&](Database& database) {
      body(database);
      evict(database, memory_layer_bytes, [](const Digest&) { return Holder::nobody; });
    });
  });
}

Layer& Layers::cache() {
  if (cache_ == nullptr) throw CacheError(cache_is_off_ ? "the cache is off" : no_place);
  // Opening it tells whether it has a stand-in. A fault is met again by the caller.
  try {
    cache_->read([](Database&) {});
  } catch (const CacheError&) {
    return *cache_;
  }
  return *current_cache();
}

std::vector<Layer*> Layers::files() {
  std::vector<Layer*> found;
  for (Layer& layer : layers_) {
    if (layer.kind() == Layer::Kind::bundle) found.push_back(&layer);
  }
  if (cache_ != nullptr) found.push_back(&cache());
  return found;
}

std::pair<std::size_t, std::string> Layers::failures() {
  const std::scoped_lock lock(mutex_);
  return {failures_, last_failure_};
}

void Layers::close() {
  for (Layer& layer : layers_) layer.close();
}

}  // namespace ktune::detail
