#include "frontend/kernels.hpp"

#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "frontend/flow/facts.hpp"
#include "frontend/launches/launches.hpp"
#include "frontend/numbers.hpp"
#include "frontend/reach.hpp"
#include "frontend/survey.hpp"
#include "frontend/types.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::FunctionDecl;
using llvm::dyn_cast;

constexpr std::string_view instance_probe = "__ktune_instance_";
constexpr std::string_view probe_file = "<instances>";

bool can_be_named(llvm::ArrayRef<clang::TemplateArgument> arguments, bool is_nested);

/// For the values whose usual spelling is no argument of their type. Else empty.
std::string odd_spelling(const clang::TemplateArgument& argument,
                         const clang::PrintingPolicy& policy) {
  if (argument.getKind() != clang::TemplateArgument::Integral) return {};
  const clang::QualType type = argument.getIntegralType();
  const llvm::APSInt value = argument.getAsIntegral();
  const std::string digits = llvm::toString(value, 10);
  if (digits == "-9223372036854775808") return "(-9223372036854775807LL - 1)";
  const auto* list = llvm::dyn_cast_or_null<clang::EnumDecl>(type->getAsTagDecl());
  const bool is_odd =
      list != nullptr
          ? std::ranges::none_of(list->enumerators(),
                                 [&](const clang::EnumConstantDecl* each) {
                                   return llvm::APSInt::isSameValue(each->getInitVal(), value);
                                 })
          : type->isCharType() && value.isSignBitSet();
  return is_odd ? fmt::format("({}){}", type.getAsString(policy), digits) : "";
}

/// A lambda, a local class and a private one have no name at the end of the source.
bool can_be_named(const clang::NamedDecl& declaration) {
  if (identifier_of(declaration).empty() || declaration.getAccess() == clang::AS_private ||
      declaration.getAccess() == clang::AS_protected)
    return false;
  const auto* instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration);
  if (instance != nullptr && !can_be_named(instance->getTemplateArgs().asArray(), true))
    return false;
  const clang::DeclContext* scope = declaration.getDeclContext()->getRedeclContext();
  // A function or a variable hides a class of its name.
  if (llvm::isa<clang::TagDecl>(declaration) &&
      std::ranges::any_of(
          scope->lookup(declaration.getDeclName()),
          [](const clang::NamedDecl* other) { return llvm::isa<clang::ValueDecl>(other); }))
    return false;
  const auto* outer = dyn_cast<clang::TagDecl>(scope);
  return outer != nullptr ? can_be_named(*outer) : scope->isFileContext();
}

bool can_be_named(clang::QualType type) {
  const clang::Type* inner = type.getTypePtr();
  while (inner->isPointerType() || inner->isReferenceType() || inner->isArrayType())
    inner = inner->isArrayType() ? inner->getBaseElementTypeUnsafe()
                                 : inner->getPointeeType().getTypePtr();
  const clang::TagDecl* tag = inner->getAsTagDecl();
  return tag == nullptr || (tag->getTypedefNameForAnonDecl() != nullptr
                                ? can_be_named(*tag->getTypedefNameForAnonDecl())
                                : can_be_named(*tag));
}

bool can_be_named(llvm::ArrayRef<clang::TemplateArgument> arguments, bool is_nested) {
  return std::ranges::all_of(arguments, [&](const clang::TemplateArgument& argument) {
    switch (argument.getKind()) {
      case clang::TemplateArgument::Type:
        return can_be_named(argument.getAsType());
      case clang::TemplateArgument::Integral:
        return can_be_named(argument.getIntegralType()) &&
               (!is_nested || odd_spelling(argument, clang::LangOptions()).empty());
      case clang::TemplateArgument::Declaration:
        return can_be_named(*argument.getAsDecl());
      case clang::TemplateArgument::Pack:
        return can_be_named(argument.pack_elements(), is_nested);
      default:
        return true;
    }
  });
}

std::string name_with_arguments(const FunctionDecl& instance) {
  const clang::PrintingPolicy policy = full_names(instance.getASTContext());
  const llvm::ArrayRef<clang::TemplateArgument> arguments =
      instance.getTemplateSpecializationArgs()->asArray();
  const clang::TemplateParameterList* parameters =
      instance.getPrimaryTemplate()->getTemplateParameters();
  std::vector<std::string> spelled;
  for (unsigned i = 0; i < arguments.size(); ++i) {
    const bool has_type =
        clang::TemplateParameterList::shouldIncludeTypeForArgument(policy, parameters, i);
    const bool is_pack = arguments[i].getKind() == clang::TemplateArgument::Pack;
    for (const clang::TemplateArgument& each :
         is_pack ? arguments[i].pack_elements() : arguments.slice(i, 1)) {
      llvm::raw_string_ostream stream(spelled.emplace_back(odd_spelling(each, policy)));
      if (spelled.back().empty()) each.print(policy, stream, has_type);
    }
  }
  return fmt::format("{}<{}>", qualified_name(instance), join(spelled));
}

/// Whether two declarations of one name declare one function. Clang does not link invalid ones.
bool is_same_function(const FunctionDecl& a, const FunctionDecl& b) {
  return a.getCanonicalDecl() == b.getCanonicalDecl() ||
         ((a.isInvalidDecl() || b.isInvalidDecl()) &&
          a.getASTContext().hasSameType(a.getType(), b.getType()));
}

/// The other functions of that name.
std::vector<const FunctionDecl*> rivals_of(const FunctionDecl& function) {
  std::vector<const FunctionDecl*> rivals;
  for (const clang::NamedDecl* other :
       function.getDeclContext()->getRedeclContext()->lookup(function.getDeclName())) {
    const FunctionDecl* rival = other->getUnderlyingDecl()->getAsFunction();
    // ktune's own declarations of CUDA's functions stand for more than some compilers have.
    if (rival != nullptr && !is_same_function(*rival, function) && !rival->isImplicit() &&
        !qualified_name(*rival).starts_with("__ktune_language::"))
      rivals.push_back(rival);
  }
  return rivals;
}

/// A cast that picks the function among those of its name, or nothing if none can be written.
std::string cast_to(const FunctionDecl& function, const std::string& name) {
  std::vector<std::string> types;
  for (const clang::ParmVarDecl* parameter : function.parameters()) {
    if (parameter->isInvalidDecl() || !can_be_named(parameter->getType())) return {};
    types.push_back(parameter->getType().getCanonicalType().getUnqualifiedType().getAsString(
        full_names(function.getASTContext())));
  }
  return fmt::format("static_cast<void (&)({})>({})", join(types), name);
}

/// Clang answers these for itself, and the real compiler may answer otherwise.
bool asks_about_compiler(const Unit& unit) {
  const auto asks = [](const std::string& text) {
    return text.find("__has_") != std::string::npos &&
           std::ranges::any_of(std::array{"__has_builtin", "__has_feature", "__has_extension",
                                          "__has_attribute", "__has_cpp_attribute"},
                               [&](const char* test) { return has_outside_comments(text, test); });
  };
  return (unit.language == Language::cuda || unit.language == Language::hip) &&
         (asks(unit.source) || std::ranges::any_of(unit.headers, asks, &UnitFile::text));
}

/// Whether every compiler spells its parameters' types alike.
bool has_plain_parameters(const FunctionDecl& function) {
  return std::ranges::all_of(function.parameters(), [](const clang::ParmVarDecl* parameter) {
    return !parameter->isInvalidDecl() &&
           parameter->getType()->getPointeeOrArrayElementType()->isBuiltinType();
  });
}

/// The constant arguments of the annotation that stands for an attribute.
std::vector<std::uint32_t> annotation_of(const FunctionDecl& function, std::string_view name) {
  std::vector<std::uint32_t> values;
  for (const clang::AnnotateAttr* annotation : function.specific_attrs<clang::AnnotateAttr>()) {
    // A definition's own outranks one that it inherits.
    if (std::string_view(annotation->getAnnotation()) != name ||
        (!values.empty() && annotation->isInherited()))
      continue;
    values.clear();
    for (const clang::Expr* argument : annotation->args())
      values.push_back(count_of(argument, function.getASTContext()));
  }
  return values;
}

void read_attributes(const FunctionDecl& function, Signature& kernel) {
  const clang::ASTContext& context = function.getASTContext();
  if (const auto* bounds = function.getAttr<clang::CUDALaunchBoundsAttr>())
    kernel.max_threads = count_of(bounds->getMaxThreads(), context);
  if (const auto* bounds = function.getAttr<clang::AMDGPUFlatWorkGroupSizeAttr>())
    kernel.max_threads = count_of(bounds->getMax(), context);
  if (const auto bounds = annotation_of(function, "ktune_bounds"); !bounds.empty())
    kernel.max_threads = bounds.front();
  if (std::vector<std::uint32_t> cluster = annotation_of(function, "ktune_cluster");
      !cluster.empty()) {
    cluster.resize(3, 1);
    std::ranges::copy(cluster, kernel.cluster.begin());
  }
  if (const auto* block = function.getAttr<clang::ReqdWorkGroupSizeAttr>()) {
    // Releases of Clang differ in whether these are numbers yet.
    const auto number = [&]<class Size>(Size size) -> std::uint32_t {
      if constexpr (std::is_pointer_v<Size>) {
        return count_of(size, context);
      } else {
        return size;
      }
    };
    kernel.required_block = {number(block->getXDim()), number(block->getYDim()),
                             number(block->getZDim())};
  }
}

class KernelReader {
 public:
  KernelReader(const Parsed& parsed, Inspection& inspection)
      : parsed_(parsed),
        sources_(parsed.compiler.getSourceManager()),
        inspection_(inspection),
        launches_(survey(parsed)),
        reach_(parsed) {}

  void run() {
    for (const clang::Decl* declaration : top_declarations(parsed_)) {
      const FunctionDecl* function = declaration->getAsFunction();
      if (is_probe(declaration->getLocation())) {
        if (const auto* probe = dyn_cast<clang::VarDecl>(declaration)) add_asked(*probe);
      } else if (function != nullptr && is_kernel(*function, parsed_.request.unit.language) &&
                 function->doesThisDeclarationHaveABody() &&
                 function->getPrimaryTemplate() == nullptr) {
        add_defined(*function);
      } else if (const auto* generic = dyn_cast<clang::FunctionTemplateDecl>(declaration);
                 generic != nullptr && is_kernel(*function, parsed_.request.unit.language)) {
        add_instances(*generic);  // It may have explicit ones and no body.
      }
    }
    std::vector<std::string> assembly = parsed_.trace.assembly;
    assembly.insert(assembly.end(), reach_.assembly().begin(), reach_.assembly().end());
    inspection_.embedded_files = files_in_assembly(std::move(assembly));
  }

 private:
  bool is_probe(clang::SourceLocation at) const {
    const clang::PresumedLoc presumed = sources_.getPresumedLoc(at);
    return presumed.isValid() &&
           (presumed.getFilename() == probe_file || presumed.getFilename() == probes_of_values);
  }

  void add_defined(const FunctionDecl& function) {
    Signature& kernel = add(function, qualified_name(function), nullptr);
    kernel.is_template = function.getDescribedFunctionTemplate() != nullptr;
    mind_rivals(function, rivals_of(function), kernel);
    if (kernel.is_template) add_instances(*function.getDescribedFunctionTemplate());
  }

  /// The function that launches a kernel often has the kernel's name.
  void mind_rivals(const FunctionDecl& function, const std::vector<const FunctionDecl*>& rivals,
                   Signature& kernel) {
    const Language language = parsed_.request.unit.language;
    kernel.is_overloaded = std::ranges::any_of(
        rivals, [&](const FunctionDecl* rival) { return is_kernel(*rival, language); });
    // A translation gives the other functions other names.
    if (kernel.is_overloaded || kernel.is_template || parsed_.request.translates) return;
    // A cast also makes the compiler confirm types of equal size.
    if (rivals.empty() && (!is_doubtful_ || !has_plain_parameters(function))) return;
    const std::string cast = language == Language::opencl ? "" : cast_to(function, kernel.name);
    kernel.is_overloaded = cast.empty();
    if (!cast.empty()) inspection_.expressions[kernel.name] = cast;
  }

  void add_instances(const clang::FunctionTemplateDecl& generic) {
    const FunctionDecl& pattern = *generic.getTemplatedDecl();
    if (pattern.isDefined() && !pattern.doesThisDeclarationHaveABody()) return;
    for (const FunctionDecl* instance : generic.specializations()) {
      const clang::TemplateSpecializationKind kind = instance->getTemplateSpecializationKind();
      const bool is_made =
          kind == clang::TSK_ExplicitSpecialization
              ? instance->isDefined()
              : kind == clang::TSK_ExplicitInstantiationDefinition ||
                    (kind == clang::TSK_ImplicitInstantiation && pattern.isDefined() &&
                     instance->getPointOfInstantiation().isValid() &&
                     !is_probe(instance->getPointOfInstantiation()));
      // A function of C++ is compiled only where it is named.
      if (!is_made || is_plain(parsed_.request.unit.language) ||
          !can_be_named(instance->getTemplateSpecializationArgs()->asArray(), false))
        continue;
      std::string name = name_with_arguments(*instance);
      if (instances_.insert(name).second)
        mind_rivals(*instance, rivals_of_instance(*instance), add(*instance, name, nullptr));
    }
  }

  /// The other templates of its name that could take as many arguments as the instance has.
  static std::vector<const FunctionDecl*> rivals_of_instance(const FunctionDecl& instance) {
    const unsigned count = instance.getTemplateSpecializationArgs()->size();
    std::vector<const FunctionDecl*> rivals =
        rivals_of(*instance.getPrimaryTemplate()->getTemplatedDecl());
    std::erase_if(rivals, [&](const FunctionDecl* rival) {
      if (rival->getDescribedFunctionTemplate() == nullptr) return true;
      const clang::TemplateParameterList& parameters =
          *rival->getDescribedFunctionTemplate()->getTemplateParameters();
      return !parameters.hasParameterPack() && count > parameters.size();
    });
    return rivals;
  }

  void add_asked(const clang::VarDecl& probe) {
    const std::string_view number =
        identifier_of(probe).substr(std::min(instance_probe.size(), identifier_of(probe).size()));
    const auto* address =
        probe.hasInit() ? dyn_cast<clang::UnaryOperator>(probe.getInit()->IgnoreParenImpCasts())
                        : nullptr;
    const auto* use =
        address == nullptr ? nullptr : dyn_cast<clang::DeclRefExpr>(address->getSubExpr());
    const auto* function = use == nullptr ? nullptr : dyn_cast<FunctionDecl>(use->getDecl());
    if (function == nullptr || !identifier_of(probe).starts_with(instance_probe) ||
        !is_kernel(*function, parsed_.request.unit.language))
      return;
    const std::string& name = parsed_.request.instances.at(std::stoul(std::string(number)));
    if ((function->isDefined() || function->getTemplateInstantiationPattern() != nullptr) &&
        instances_.insert(name).second)
      add(*function, name, &probe);
  }

  Signature& add(const FunctionDecl& declared, std::string name, const clang::Decl* naming) {
    const FunctionDecl& function =
        declared.getDefinition() != nullptr ? *declared.getDefinition() : declared;
    const FunctionDecl* pattern = function.getTemplateInstantiationPattern();
    const clang::PresumedLoc at =
        sources_.getPresumedLoc((pattern != nullptr ? *pattern : function).getLocation());
    Signature& kernel = inspection_.kernels.emplace_back(
        Signature{std::move(name), at.getFilename(), at.getLine()});
    read_attributes(function, kernel);
    TypeReader types(parsed_, kernel);
    types.read_parameters(function);
    const std::vector<const clang::VarDecl*> variables = reach_.trace(function, naming, kernel);
    for (const clang::VarDecl* variable : variables) types.add_variable(*variable);
    if (kernel.name == parsed_.request.launched && !function.isTemplated()) {
      inspection_.launch_reading = encode(read_launches(parsed_, function));
    } else {
      for (auto [each, end] = launches_.equal_range(function.getCanonicalDecl()); each != end;
           ++each)
        kernel.launches.push_back(each->second);
    }
    if (!function.isTemplated()) analyse(function, variables, kernel);
    if (types.has_foreign_layout() &&
        parsed_.compiler.getPreprocessor().isMacroDefined("__KTUNE_FOREIGN_LAYOUTS__"))
      inspection_.foreign_layout = kernel.name;
    return kernel;
  }

  void analyse(const FunctionDecl& function, const std::vector<const clang::VarDecl*>& variables,
               Signature& kernel) const {
    const Flow flow = follow_flow(parsed_, function);
    kernel.is_analysed = true;
    read_uses(flow, kernel);
    for (std::size_t i = 0; i < variables.size(); ++i) {
      DeviceVariable& variable = kernel.variables[i];
      variable.is_written = !variable.is_constant &&
                            (variables[i]->isStaticLocal() || may_write(flow, *variables[i]));
    }
    if (is_plain(parsed_.request.unit.language)) return;
    read_guards(flow, kernel);
    read_grid_strides(flow, kernel);
    read_block(flow, kernel);
  }

  const Parsed& parsed_;
  const clang::SourceManager& sources_;
  Inspection& inspection_;
  Launches launches_;
  Reach reach_;
  Words instances_;
  bool is_doubtful_ = asks_about_compiler(parsed_.request.unit);
};

}  // namespace

bool is_nameable(clang::QualType type) { return can_be_named(type); }

std::string instance_probes(const InspectRequest& request) {
  std::string text = fmt::format("\n#line 1 \"{}\"\n", probe_file);
  if (request.unit.language == Language::c || request.unit.language == Language::opencl)
    return text;
  for (std::size_t i = 0; i < request.instances.size(); ++i)
    text += fmt::format("auto* const {}{} = &{};\n", instance_probe, i, request.instances[i]);
  return text;
}

void read_kernels(const Parsed& parsed, Inspection& inspection) {
  KernelReader(parsed, inspection).run();
}

void read_preamble(const Parsed& parsed) { survey(parsed); }

}  // namespace ktune::detail::frontend
