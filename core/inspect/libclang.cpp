#include "core/inspect/libclang.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <ktune/error.hpp>
#include <memory>

#include "core/base/text.hpp"

namespace ktune::detail::inspect {
namespace {

/// Version 16 is the one that is tested most. Each has Debian's names, then LLVM's own.
std::vector<std::string> usual_names() {
  std::vector<std::string> names;
  for (const int version : {16, 17, 18, 19, 20, 21, 22, 15, 14}) {
    names.push_back(fmt::format("libclang-{}.so.1", version));
    names.push_back(fmt::format("libclang-{0}.so.{0}", version));
    names.push_back(fmt::format("libclang.so.{}", version));
    names.push_back(fmt::format("libclang.so.{}.1", version));
  }
  // Unless built otherwise, every version from 13 on keeps that number in its name.
  names.insert(names.end(), {"libclang.so.13", "libclang.so.1", "libclang.so"});
  return names;
}

LibClang open_library(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(dlerror());
  const auto find = [&](const char* symbol) {
    void* address = dlsym(library, symbol);
    if (address == nullptr) throw Error(fmt::format("{} has no function {}", name, symbol));
    return address;
  };
  LibClang table;
#define KTUNE_FIND(name) table.name = reinterpret_cast<decltype(table.name)>(find("clang_" #name));
  KTUNE_CLANG_FUNCTIONS(KTUNE_FIND)
#undef KTUNE_FIND
  return table;
}

LibClang load() {
  const std::string setting = environment("KTUNE_LIBCLANG");
  const bool chosen = !setting.empty();
  std::string reason;
  for (const auto& name : chosen ? std::vector<std::string>{setting} : usual_names()) {
    try {
      return open_library(name);
    } catch (const Error& error) {
      if (reason.empty()) reason = error.what();
    }
  }
  if (chosen) throw Error(fmt::format("cannot load the libclang in KTUNE_LIBCLANG: {}", reason));
  throw Error(fmt::format(
      "cannot load libclang, which reads kernels' signatures ({}): install a version from 14 to "
      "22, such as the package libclang1-16, or set KTUNE_LIBCLANG to its path",
      reason));
}

template <CXChildVisitResult Next>
std::vector<CXCursor> collect(CXCursor cursor) {
  std::vector<CXCursor> found;
  const auto add = [](CXCursor child, CXCursor, CXClientData list) {
    static_cast<std::vector<CXCursor>*>(list)->push_back(child);
    return Next;
  };
  clang().visitChildren(cursor, add, &found);
  return found;
}

}  // namespace

const LibClang& clang() {
  static const LibClang table = load();
  return table;
}

std::string take(CXString string) {
  const char* characters = clang().getCString(string);
  std::string text = characters == nullptr ? "" : characters;
  clang().disposeString(string);
  return text;
}

std::string spelling(CXCursor cursor) { return take(clang().getCursorSpelling(cursor)); }
std::string spelling(CXType type) { return take(clang().getTypeSpelling(type)); }
std::vector<CXCursor> children(CXCursor cursor) { return collect<CXChildVisit_Continue>(cursor); }
std::vector<CXCursor> descendants(CXCursor cursor) { return collect<CXChildVisit_Recurse>(cursor); }

std::vector<CXCursor> fields(CXType record) {
  std::vector<CXCursor> found;
  const auto add = [](CXCursor field, CXClientData list) {
    static_cast<std::vector<CXCursor>*>(list)->push_back(field);
    return CXVisit_Continue;
  };
  clang().Type_visitFields(record, add, &found);
  return found;
}

std::string pretty(CXCursor cursor) {
  const std::unique_ptr<void, void (*)(void*)> policy(clang().getCursorPrintingPolicy(cursor),
                                                      clang().PrintingPolicy_dispose);
  clang().PrintingPolicy_setProperty(policy.get(), CXPrintingPolicy_TerseOutput, 1);
  clang().PrintingPolicy_setProperty(policy.get(), CXPrintingPolicy_SuppressInitializers, 1);
  clang().PrintingPolicy_setProperty(policy.get(), CXPrintingPolicy_SuppressUnwrittenScope, 1);
  return take(clang().getCursorPrettyPrinted(cursor, policy.get()));
}

}  // namespace ktune::detail::inspect
