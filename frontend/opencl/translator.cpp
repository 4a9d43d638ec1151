// Kernels, functions, and the variables that outlive them.

#include "frontend/opencl/translator.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "core/runtime/device/local_arrays.hpp"
#include "frontend/opencl/library.hpp"

namespace ktune::detail::frontend::opencl {
namespace {

bool holds_pointer(clang::QualType type, std::set<const clang::RecordDecl*>& seen) {
  const clang::Type& element = *type->getBaseElementTypeUnsafe();
  const clang::RecordDecl* record = element.getAsRecordDecl();
  if (record == nullptr) return element.isPointerType();
  return seen.insert(record).second &&
         std::ranges::any_of(record->fields(), [&](const clang::FieldDecl* field) {
           return holds_pointer(field->getType(), seen);
         });
}

}  // namespace

void Translator::fail(std::string_view message) const {
  throw Refusal(
      fmt::format("{}: error: {}", line_of(context_.getSourceManager(), place_), message));
}

void Translator::refuse(std::string_view what) const {
  fail(fmt::format("{} is outside the subset of OpenCL C that other back ends take", what));
}

std::string Translator::library(const std::string& name) {
  library_names_.insert(name);
  return "__cl::" + name;
}

std::string Translator::new_name(const clang::NamedDecl& declaration) {
  std::string name = fmt::format("{}_cl{}", identifier_of(declaration), names_.size());
  return names_[&declaration] = std::move(name);
}

std::string Translator::function_name(const clang::FunctionDecl& function) {
  if (const auto known = names_.find(&function); known != names_.end()) return known->second;
  undefined_.push_back(&function);
  return new_name(function);
}

std::string Translator::variable_name(const clang::VarDecl& used) {
  if (used.getType()->isSamplerT()) refuse("a sampler");
  if (used.getType().getAddressSpace() == clang::LangAS::opencl_local ||
      (used.hasLocalStorage() &&
       used.getType().getAddressSpace() != clang::LangAS::opencl_constant))
    return local_name(used);
  const clang::VarDecl* variable = used.getDefinition();
  if (variable == nullptr) variable = used.getActingDefinition();
  if (variable == nullptr) fail(fmt::format("{} is declared and not defined", identifier_of(used)));
  if (const auto known = names_.find(variable); known != names_.end()) return known->second;

  const QualType type = variable->getType();
  const bool is_writable = !type.isConstant(context_);
  // The library finds a variable by its name, to share it between the binaries of a source.
  const bool keeps_name = is_writable && variable->isFileVarDecl();
  const std::string name = keeps_name ? std::string(identifier_of(used)) : new_name(*variable);
  if (keeps_name) names_[variable] = "__opencl::" + name;
  std::set<const clang::RecordDecl*> seen;
  const char* storage = is_writable                 ? "__device__"
                        : holds_pointer(type, seen) ? "__constant__"
                                                    : "__constant__ constexpr";
  const bool was_constant = std::exchange(is_constant_, true);
  const std::string value = variable->hasInit() ? initializer(*variable->getInit()) : "{}";
  is_constant_ = was_constant;
  const std::string text = fmt::format("{}{} {}{} = {};", mark(variable->getLocation()), storage,
                                       declare(type, name).text(), alignment_of(*variable), value);
  variables_ += keeps_name ? " extern \"C\" { " + text + " }" : text;
  return names_[variable];
}

std::string Translator::function_body(const clang::FunctionDecl& function,
                                      const std::string& start) {
  const auto& body = *llvm::cast<clang::CompoundStmt>(function.getBody());
  returns_value_ = !function.getReturnType()->isVoidType();
  // C, unlike C++, lets a function end without a value if none is used.
  const bool lacks_return =
      returns_value_ && !llvm::isa_and_nonnull<clang::ReturnStmt>(body.body_back());
  return " {" + start + block_items(body) + (lacks_return ? " return {}; }" : " }");
}

void Translator::define_function(const clang::FunctionDecl& function) {
  std::vector<std::string> parameters;
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    place_ = parameter->getLocation();
    parameters.push_back(declare(parameter->getType(), local_name(*parameter)).text());
  }
  place_ = function.getLocation();
  const std::string head = mark(place_) + "inline __device__ " +
                           declare(function.getReturnType().getUnqualifiedType(),
                                   fmt::format("{}({})", names_.at(&function), join(parameters)))
                               .text();
  prototypes_ += head + "; ";
  const std::string body = function_body(function, "");
  functions_ += head + body;
}

void Translator::add_kernel(const clang::FunctionDecl& kernel, const std::string& name,
                            const std::array<std::uint32_t, 3>& block) {
  std::vector<std::string> parameters;
  std::string arrays;
  for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
    place_ = parameter->getLocation();
    const QualType type = parameter->getType();
    const std::string declared = declare(type, local_name(*parameter)).text();
    if (!type->isPointerType() ||
        type->getPointeeType().getAddressSpace() != clang::LangAS::opencl_local) {
      parameters.push_back(declared);
      continue;
    }
    // See place_local_arrays.
    const std::string offset = fmt::format("__offset{}", parameters.size());
    parameters.push_back("unsigned long " + offset);
    if (!identifier_of(*parameter).empty())
      arrays += fmt::format(" {} = ({})(__local_arrays + {});", declared, value_type(type), offset);
  }
  if (!arrays.empty()) {
    arrays.insert(0, fmt::format(" extern __shared__ __align__({}) unsigned char __local_arrays[];",
                                 local_array_alignment));
  }
  const std::uint64_t threads = std::uint64_t{block[0]} * block[1] * block[2];
  kernels_ += fmt::format("{}__global__ void {}{}({}){}", mark(kernel.getLocation()),
                          threads == 0 ? "" : fmt::format("__launch_bounds__({}) ", threads), name,
                          join(parameters), function_body(kernel, arrays));
  while (!undefined_.empty()) {
    const clang::Decl* declaration = undefined_.back();
    undefined_.pop_back();
    if (const auto* record = llvm::dyn_cast<clang::RecordDecl>(declaration)) {
      define_record(*record);
    } else {
      define_function(*declaration->getAsFunction());
    }
  }
}

std::string Translator::text() const {
  std::string text = library_for(library_names_) + "namespace __opencl {\n";
  for (const auto& [name, type] : vector_types_)
    text += fmt::format("typedef {} {};\n", type, name);
  return text + record_names_ +
         lay_out(records_ + variables_ + prototypes_ + functions_ + kernels_,
                 context_.getSourceManager()) +
         "\n}\n";
}

}  // namespace ktune::detail::frontend::opencl
