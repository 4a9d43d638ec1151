// The part of Interpreter that knows the functions of the languages and their libraries.

#include <span>

#include "base/text.hpp"
#include "frontend/flow/interpreter.hpp"

namespace ktune::detail::frontend {
namespace {

using llvm::dyn_cast;
using Spellings = std::span<const std::string_view>;

// clang-format off
/// In the order of Atom::Kind.
constexpr std::string_view item_functions[] = {"get_local_id", "get_group_id", "get_local_size", "get_num_groups"};
constexpr std::string_view hip_item_functions[] = {"hip_get_thread_idx_", "hip_get_block_idx_", "hip_get_block_dim_", "hip_get_grid_dim_"};
constexpr std::string_view group_vectors[] = {"thread_index", "group_index", "group_dim"};
constexpr std::string_view positive_domains[] = {"sqrt", "rsqrt", "fsqrt", "frsqrt", "dsqrt", "hsqrt", "hrsqrt", "log", "hlog", "pow", "rootn", "recip", "frcp", "drcp", "hrcp", "lgamma", "tgamma", "acosh"};
constexpr std::string_view divisions[] = {"fmod", "remainder", "remquo", "divide", "fdiv", "ddiv", "hdiv", "div"};
constexpr std::string_view never_negative[] = {"exp", "hexp", "fabs", "cosh", "hypot", "length", "norm"};
constexpr std::string_view warp_functions[] = {"shfl", "ballot", "reduce_", "match_", "any_sync", "all_sync", "sub_group_"};
constexpr std::string_view unchanged[] = {"move", "forward", "addressof", "expect", "assume_aligned", "convert_int", "convert_uint", "convert_long", "convert_ulong"};
constexpr std::string_view cached_loads[] = {"ldg", "ldca", "ldcg", "ldcs", "ldlu", "ldcv", "nontemporal_load"};
constexpr std::string_view cached_stores[] = {"stwb", "stcg", "stcs", "stwt"};
constexpr std::string_view idle_functions[] = {"printf", "prefetch", "assert_fail", "assertfail"};
constexpr std::string_view thread_libraries[] = {"cooperative_groups", "cub", "hipcub", "rocprim", "wmma", "rocwmma"};
constexpr std::string_view neutral_libraries[] = {"std", "cuda", "thrust", "nvcuda", "__ktune_language"};
// clang-format on

bool begins_as(std::string_view word, Spellings beginnings) {
  return std::ranges::any_of(beginnings,
                             [&](std::string_view each) { return word.starts_with(each); });
}

/// "sqrt" for __builtin_sqrt and native_sqrt.
std::string_view bare_name(const clang::FunctionDecl& function) {
  std::string_view name = identifier_of(function);
  for (const std::string_view prefix : {"__", "builtin_", "ockl_", "native_", "half_"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

/// The integer argument of a class template whose parameter has one of the names, or 0.
std::uint32_t argument_named(const clang::CXXRecordDecl* record,
                             std::initializer_list<std::string_view> names) {
  const auto* instance = llvm::dyn_cast_or_null<clang::ClassTemplateSpecializationDecl>(record);
  if (instance == nullptr) return 0;
  const clang::TemplateParameterList& parameters =
      *instance->getSpecializedTemplate()->getTemplateParameters();
  for (unsigned i = 0; i < std::min(parameters.size(), instance->getTemplateArgs().size()); ++i) {
    const clang::TemplateArgument& argument = instance->getTemplateArgs()[i];
    const std::string name =
        lower_case(replace_all(std::string(identifier_of(*parameters.getParam(i))), "_", ""));
    if (argument.getKind() == clang::TemplateArgument::Integral && contains(names, name))
      return static_cast<std::uint32_t>(argument.getAsIntegral().getLimitedValue(UINT32_MAX));
  }
  return 0;
}

}  // namespace

std::optional<Symbolic> Interpreter::work_item(const Call& call, std::string_view function) {
  using enum Atom::Kind;
  for (unsigned kind = 0; kind < 4; ++kind) {
    if (function.starts_with(hip_item_functions[kind]) && function.back() >= 'x' &&
        function.back() <= 'z')
      return index(static_cast<Atom::Kind>(kind), function.back() - 'x');
  }
  if (!function.starts_with("get_")) return std::nullopt;
  if (function.ends_with("linear_id") || function.starts_with("get_sub_group"))
    flow_.is_partial = true;
  if (function == "get_global_offset") return Symbolic();
  if (function == "get_enqueued_local_size") function = "get_local_size";
  const auto* found = std::ranges::find(item_functions, function);
  if (call.arguments.size() != 1 || (found == std::end(item_functions) &&
                                     function != "get_global_id" && function != "get_global_size"))
    return std::nullopt;
  const auto along = [&](unsigned axis) -> Symbolic {
    if (found != std::end(item_functions))
      return index(static_cast<Atom::Kind>(found - item_functions), axis);
    const Polynomial size = index(block_size, axis).number;
    if (function == "get_global_size")
      return {symbols_.product(index(grid_size, axis).number, size)};
    return {symbols_.sum(symbols_.product(index(block, axis).number, size),
                         index(thread, axis).number)};
  };
  const std::int64_t axis = as_constant(call.arguments[0].number).value_or(-1);
  return axis >= 0 && axis < 3 ? along(static_cast<unsigned>(axis))
                               : blend({along(0), along(1), along(2)});
}

/// Cooperative groups, whose ranks are taken to be those of a launch in one dimension.
std::optional<Symbolic> Interpreter::group(const Call& call, std::string_view function) {
  using enum Atom::Kind;
  const auto* method = dyn_cast<clang::CXXMethodDecl>(call.callee);
  if (method == nullptr || !qualified_name(*method).starts_with("cooperative_groups::"))
    return std::nullopt;
  if (const auto* found = std::ranges::find(group_vectors, function);
      found != std::end(group_vectors)) {
    const auto kind = static_cast<Atom::Kind>(found - group_vectors);
    return Symbolic{
        .fields = {{"x", index(kind, 0)}, {"y", index(kind, 1)}, {"z", index(kind, 2)}}};
  }
  const std::string_view owner = identifier_of(*method->getParent());
  const Polynomial tile = constant(argument_named(method->getParent(), {"size", "numthreads"}));
  const bool is_size = function == "size" || function == "num_threads";
  if (is_size && !tile.empty()) return Symbolic{tile};
  if (function == "meta_group_size" && !tile.empty())
    return Symbolic{symbols_.apply(quotient, index(block_size, 0).number, tile)};
  if (is_size) {
    const Polynomial size = index(block_size, 0).number;
    if (owner == "grid_group") return Symbolic{symbols_.product(index(grid_size, 0).number, size)};
    return Symbolic{owner == "thread_block" ? size : symbols_.mixed({size})};
  }
  if (owner == "grid_group" && (function == "block_rank" || function == "num_blocks"))
    return index(function == "block_rank" ? block : grid_size, 0);
  if (owner == "cluster_group" && (function == "block_rank" || function == "thread_rank")) {
    const Polynomial place =
        symbols_.apply(remainder, index(block, 0).number, symbols_.unknown({}));
    if (function == "block_rank") return Symbolic{place};
    return Symbolic{symbols_.sum(symbols_.product(place, index(block_size, 0).number),
                                 index(thread, 0).number)};
  }
  if (function != "thread_rank" && function != "meta_group_rank") return std::nullopt;
  const Polynomial rank = index(thread, 0).number;
  if (!tile.empty())
    return Symbolic{symbols_.apply(function == "thread_rank" ? remainder : quotient, rank, tile)};
  if (owner == "grid_group")
    return Symbolic{
        symbols_.sum(symbols_.product(index(block, 0).number, index(block_size, 0).number), rank)};
  return Symbolic{owner == "thread_block" ? rank : symbols_.unknown(symbols_.taint_of(rank))};
}

std::optional<Symbolic> Interpreter::mathematics(const Call& call, std::string_view function) {
  using enum Atom::Kind;
  if (std::ranges::any_of(call.written,
                          [](const Expr* each) { return each->getType()->isPointerType(); }))
    return std::nullopt;
  std::vector<Symbolic> values;
  const auto read = [&](std::size_t count) {
    for (std::size_t i = values.size(); call.arguments.size() == count && i < count; ++i) {
      values.push_back(call.written[i]->isGLValue()
                           ? load(call.arguments[i], call.written[i]->getType())
                           : call.arguments[i]);
    }
    return call.arguments.size() == count;
  };
  const auto give = [&](Polynomial number) {
    return call.site.isGLValue() ? keep(&call.site, {std::move(number)})
                                 : Symbolic{std::move(number)};
  };
  if (contains(std::array{"min", "umin", "llmin", "ullmin", "fmin", "fminf"}, function) && read(2))
    return give(symbols_.apply(minimum, values[0].number, values[1].number));
  if (contains(std::array{"max", "umax", "llmax", "ullmax"}, function) && read(2))
    return give(symbols_.apply(maximum, values[0].number, values[1].number));
  if (function == "clamp" && read(3))
    return give(symbols_.apply(minimum, symbols_.apply(maximum, values[0].number, values[1].number),
                               values[2].number));
  // HIP's headers multiply blockIdx.x by blockDim.x with an operator of their own.
  const bool multiplies =
      function.ends_with("mul24") || (call.callee->getOverloadedOperator() == clang::OO_Star &&
                                      call.site.getType()->isIntegerType());
  if (multiplies && read(2)) return give(symbols_.product(values[0].number, values[1].number));
  if (function == "mad24" && read(3))
    return give(
        symbols_.sum(symbols_.product(values[0].number, values[1].number), values[2].number));
  if (begins_as(function, positive_domains) && (read(1) || read(2)))
    use(Parameter::needs_positive, values[0]);
  if ((begins_as(function, divisions) || call.callee->getOverloadedOperator() == clang::OO_Slash ||
       call.callee->getOverloadedOperator() == clang::OO_SlashEqual) &&
      (read(2) || read(1)))
    use(Parameter::needs_positive, values.back());
  if (begins_as(function, never_negative) && !function.starts_with("expm1") &&
      !function.starts_with("normalize") && (read(1) || read(2)))
    return give(symbols_.unknown(taint::without_signs(taint_of(blend(values)))));
  const clang::RecordDecl* made = call.site.getType()->getAsRecordDecl();
  if (made == nullptr || call.arguments.empty() || call.arguments.size() > 4 ||
      (!function.starts_with("make_") && identifier_of(*made) != "dim3") ||
      !call.written[0]->getType()->isArithmeticType() || identifier_of(*made) == "pair" ||
      identifier_of(*made) == "tuple")
    return std::nullopt;
  read(call.arguments.size());
  Symbolic whole = blend(values);
  for (std::size_t i = 0; i < values.size(); ++i)
    whole.fields.emplace_back(std::string_view("xyzw").substr(i, 1), values[i]);
  return whole;
}

std::optional<Symbolic> Interpreter::transfer(const Call& call, std::string_view function) {
  const auto is_pointer = [](const Expr* each) {
    return each->getType()->isPointerType() && !each->isGLValue();
  };
  const auto at = static_cast<std::size_t>(std::ranges::find_if(call.written, is_pointer) -
                                           call.written.begin());
  if (at == call.written.size() || call.object != nullptr) return std::nullopt;
  const clang::QualType element = call.written[at]->getType()->getPointeeType();
  Symbolic address = call.arguments[at];
  std::vector<Symbolic> others = call.arguments;
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(at));
  if (contains(cached_loads, function)) return load(address, element);
  if (contains(cached_stores, function)) return store(address, element, blend(others)), Symbolic();
  if (function.starts_with("atom") || function.starts_with("unsafeAtomic") ||
      function.starts_with("hip_atomic")) {
    Symbolic before = load(address, element);
    store(address, element, {blend(others).number}, true);
    return before;
  }
  if ((function.starts_with("vload") || function.starts_with("vstore")) && at > 0) {
    const std::size_t digits = function.find_first_of("123456789");
    const int lanes =
        digits == std::string_view::npos ? 1 : std::stoi(std::string(function.substr(digits)));
    address =
        advance(address, symbols_.product(call.arguments[at - 1].number, constant(lanes)), element);
    address.subscripts.clear();
    if (function.starts_with("vload")) return load(address, element);
    return store(address, element, call.arguments[0]), Symbolic();
  }
  if ((function == "memcpy" || function == "memmove" || function == "memset") && at == 0 &&
      others.size() == 2) {
    use(Parameter::steers, others[1]);
    address.is_element = address.slot != nullptr;
    store(address, element, function == "memset" ? others[0] : load(others[0], element));
    return address;
  }
  return std::nullopt;
}

void Interpreter::note_library(const clang::FunctionDecl& callee) {
  if (callee.getDeclContext()->getRedeclContext()->isTranslationUnit()) return;
  const std::vector<std::string> scopes = split(qualified_name(callee), ':');
  const auto is_among = [&](Spellings names) {
    return std::ranges::any_of(scopes,
                               [&](const std::string& scope) { return contains(names, scope); });
  };
  const auto* owner = dyn_cast<clang::CXXRecordDecl>(callee.getDeclContext());
  if (!is_among(thread_libraries)) {
    if (is_among(neutral_libraries) || callee.getEnclosingNamespaceContext()->isTranslationUnit())
      return;
    flow_.hides_threads = true;
    if (flow_.fixed_by.empty()) flow_.fixed_by = qualified_name(callee);
    return;
  }
  flow_.hides_threads = true;
  const std::string kind = lower_case(std::string(owner == nullptr ? "" : identifier_of(*owner)));
  flow_.shuffles = flow_.shuffles || kind.starts_with("warp") ||
                   identifier_of(callee) == "tiled_partition" ||
                   identifier_of(callee) == "mma_sync";
  if (!kind.starts_with("block")) return;
  const std::uint32_t x =
      argument_named(owner, {"blockdimx", "blocksizex", "blocksize", "blockthreads"});
  if (x == 0) return;
  flow_.library_block = {x, std::max(1U, argument_named(owner, {"blockdimy", "blocksizey"})),
                         std::max(1U, argument_named(owner, {"blockdimz", "blocksizez"}))};
}

Symbolic Interpreter::library(Call& call) {
  const std::string_view function = bare_name(*call.callee);
  if (contains(idle_functions, function)) return {symbols_.unknown({})};
  if (contains(unchanged, function) && !call.arguments.empty() && call.arguments.size() < 3)
    return call.arguments[0];
  if (llvm::isa<clang::CXXConversionDecl>(call.callee) && call.site.getType()->isArithmeticType() &&
      !call.site.isGLValue())
    return {load(call.self, call.object->getType()).number};
  for (const auto known : {&Interpreter::work_item, &Interpreter::group, &Interpreter::mathematics,
                           &Interpreter::transfer}) {
    if (auto result = (this->*known)(call, function)) return std::move(*result);
  }
  note_library(*call.callee);
  // CUB moves a whole tile unless it is told how many items there are.
  if (flow_.library_block[0] != 0 && (function == "Load" || function == "Store") &&
      call.arguments.size() == 2) {
    Polynomial& first = call.arguments[0].number;
    first = symbols_.sum(first, symbols_.mixed({index(Atom::Kind::thread, 0).number}));
  }
  Symbolic result = unseen(call, true);
  if (!begins_as(function, warp_functions)) return result;
  flow_.shuffles = true;
  return {symbols_.unknown(taint_of(result).set(taint::shuffled).set(taint::thread))};
}

}  // namespace ktune::detail::frontend
