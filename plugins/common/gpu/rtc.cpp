#include "plugins/common/gpu/rtc.hpp"

#include <fmt/core.h>

#include "plugins/common/failure.hpp"
#include "plugins/common/strings.hpp"

namespace ktune::plugin::gpu {
namespace {

// nvrtcResult and hiprtcResult agree on these.
constexpr int success = 0;
constexpr int out_of_memory = 1;
constexpr int invalid_option = 5;
constexpr int compilation_failed = 6;

}  // namespace

template <class... Arguments>
int Program::call(const std::string& function, Arguments... arguments) const {
  return library_.require<int (*)(Arguments...)>((prefix_ + function).c_str())(arguments...);
}

void Program::check(int status, const std::string& function) const {
  if (status == success) return;
  const auto explain = library_.require<const char* (*)(int)>((prefix_ + "GetErrorString").c_str());
  throw Failure(status == out_of_memory ? KTUNE_ERROR_OUT_OF_MEMORY : KTUNE_ERROR_INTERNAL,
                fmt::format("{}{} failed: {}", prefix_, function, explain(status)));
}

Program::Program(const Library& library, std::string prefix, const std::string& source,
                 const char* name, const Headers& headers)
    : library_(library),
      prefix_(std::move(prefix)),
      destroy_(library.require<decltype(destroy_)>((prefix_ + "DestroyProgram").c_str())) {
  std::vector<const char*> names;
  std::vector<std::string> texts;
  for (const auto& [header, text] : headers) {
    names.push_back(header.c_str());
    texts.push_back(text + '\n');  // hiprtc crashes on an empty header.
  }
  check(call("CreateProgram", &handle_, source.c_str(), name, static_cast<int>(names.size()),
             pointers_to(texts).data(), names.data()),
        "CreateProgram");
}

Program::~Program() { destroy_(&handle_); }

void Program::add_name(const char* expression) {
  check(call("AddNameExpression", handle_, expression), "AddNameExpression");
}

bool Program::compile(const std::vector<std::string>& options) {
  const int status = call("CompileProgram", handle_, static_cast<int>(options.size()),
                          pointers_to(options).data());
  if (status == invalid_option || status == compilation_failed) return false;
  if (status != success && status != out_of_memory && !log().empty()) {
    throw Failure(KTUNE_ERROR_UNAVAILABLE, prefix_ + " does not work: " + log());
  }
  check(status, "CompileProgram");
  return true;
}

std::string Program::log() const {
  std::string text = output("ProgramLog");
  text.erase(text.find_last_not_of(std::string_view("\n \0", 3)) + 1);
  return text;
}

std::string Program::lowered_name(const char* expression) const {
  const char* symbol = nullptr;
  check(call("GetLoweredName", handle_, expression, &symbol), "GetLoweredName");
  return symbol;
}

int Program::status_of(const std::string& function) const { return call(function, handle_); }

std::string Program::output(const std::string& kind) const {
  const std::string getter = "Get" + kind;
  std::size_t size = 0;
  check(call(getter + "Size", handle_, &size), getter + "Size");
  std::string bytes(size, '\0');
  if (size != 0) check(call(getter, handle_, bytes.data()), getter);
  return bytes;
}

void add_user_options(const ktune_compile_request& request, std::vector<std::string>& options) {
  for (std::size_t i = 0; i < request.include_folder_count; ++i) {
    options.push_back(fmt::format("-I{}", request.include_folders[i]));
  }
  options.insert(options.end(), request.options, request.options + request.option_count);
}

void fail_as_no_kernel(const char* entry) {
  throw Failure(KTUNE_ERROR_COMPILE,
                fmt::format("\"{}\" is not a __global__ function that the source defines", entry));
}

}  // namespace ktune::plugin::gpu
