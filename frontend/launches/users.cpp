#include "frontend/launches/users.hpp"

#include <clang/Lex/Lexer.h>
#include <clang/Lex/Preprocessor.h>

#include "base/text.hpp"
#include "frontend/launches/written_launch.hpp"

namespace ktune::detail::frontend {
namespace {

/// A macro, or a declaration outside functions.
struct Mentioner {
  enum class Kind : std::uint8_t { carrier, kernel, own_kernel, host_function };

  Kind kind = Kind::carrier;
  std::vector<std::string> names;  ///< Of a carrier: what has its uses from now on.
  clang::SourceLocation at;
  std::multimap<std::string, clang::SourceLocation, std::less<>> words;
  std::uint32_t instances = 1;  ///< Of a kernel.
};

/// What lies under an #if depends on all that its conditions name.
class Conditions {
 public:
  explicit Conditions(const clang::SourceManager& sources) : sources_(sources) {}

  void add_to(Mentioner& mentioner) {
    if (mentioner.at.isInvalid()) return;
    const auto [file, offset] = sources_.getDecomposedExpansionLoc(mentioner.at);
    const auto [known, is_new] = files_.try_emplace(file);
    if (is_new) known->second = read(sources_.getBufferData(file).str());
    for (const std::string& word : std::prev(known->second.upper_bound(offset))->second)
      mentioner.words.emplace(word, mentioner.at);
  }

 private:
  using FromOffset = std::map<std::size_t, Words>;

  static FromOffset read(const std::string& text) {
    FromOffset found{{0, {}}};
    std::vector<Words> open(1);
    const std::vector<Token> tokens = tokens_of(text);
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
      if (!tokens[i].is_hash || !tokens[i].starts_line) continue;
      const std::string& directive = tokens[++i].text;
      if (directive.starts_with("if")) open.push_back(open.back());
      if (directive == "endif" && open.size() > 1) open.pop_back();
      while ((directive == "if" || directive == "elif") && i + 1 < tokens.size() &&
             !tokens[i + 1].starts_line) {
        if (tokens[++i].is_word && tokens[i - 1].text != "defined" &&
            tokens[i - 2].text != "defined")
          open.back().insert(tokens[i].text);
      }
      found[tokens[i].end] = open.back();
    }
    return found;
  }

  const clang::SourceManager& sources_;
  std::map<clang::FileID, FromOffset> files_;
};

Mentioner as_mentioner(const clang::Decl& declaration, const clang::FunctionDecl& kernel) {
  const clang::ASTContext& context = declaration.getASTContext();
  const clang::SourceManager& sources = context.getSourceManager();
  Mentioner found{.at = declaration.getLocation()};
  const clang::CharSourceRange range = sources.getExpansionRange(declaration.getSourceRange());
  for (Token& token :
       tokens_of(clang::Lexer::getSourceText(range, sources, context.getLangOpts()).str())) {
    if (token.is_word)
      found.words.emplace(std::move(token.text),
                          range.getBegin().getLocWithOffset(static_cast<int>(token.begin)));
  }
  if (const auto* named = llvm::dyn_cast<clang::NamedDecl>(&declaration))
    found.names.emplace_back(identifier_of(*named));
  if (const auto* list = llvm::dyn_cast<clang::EnumDecl>(&declaration)) {
    for (const clang::EnumConstantDecl* each : list->enumerators()) {
      if (each->getInitExpr() == nullptr ||
          !llvm::isa<clang::IntegerLiteral>(each->getInitExpr()->IgnoreImplicit()))
        found.names.emplace_back(identifier_of(*each));
    }
  }
  const clang::FunctionDecl* function = declaration.getAsFunction();
  if (function == nullptr || is_marked<clang::CUDADeviceAttr>(*function) || function->isConstexpr())
    return found;
  found.names = {qualified_name(*function)};
  found.instances = instances_of(*function);
  found.kind = !function->hasAttr<clang::CUDAGlobalAttr>()     ? Mentioner::Kind::host_function
               : found.names.front() == qualified_name(kernel) ? Mentioner::Kind::own_kernel
                                                               : Mentioner::Kind::kernel;
  return found;
}

/// What a class's functions of host code name is no part of the class's type.
void add_mentioners(const clang::Decl& declaration, const clang::FunctionDecl& kernel,
                    std::vector<Mentioner>& all) {
  Mentioner whole = as_mentioner(declaration, kernel);
  const auto* generic = llvm::dyn_cast<clang::ClassTemplateDecl>(&declaration);
  if (const auto* record = llvm::dyn_cast<clang::CXXRecordDecl>(
          generic != nullptr ? generic->getTemplatedDecl() : &declaration)) {
    for (const clang::Decl* member : top_declarations(record->decls())) {
      Mentioner own = as_mentioner(*member, kernel);
      if (own.kind != Mentioner::Kind::host_function) continue;
      const std::set words(own.words.begin(), own.words.end());
      std::erase_if(whole.words, [&](const auto& word) { return words.contains(word); });
      all.push_back(std::move(own));
    }
  }
  all.push_back(std::move(whole));
}

std::vector<Mentioner> all_mentioners(const Parsed& parsed, const clang::FunctionDecl& kernel) {
  std::vector<Mentioner> all;
  for (const clang::Decl* declaration : top_declarations(parsed))
    add_mentioners(*declaration, kernel, all);
  const clang::Preprocessor& preprocessor = parsed.compiler.getPreprocessor();
  for (const auto& [name, state] : preprocessor.macros()) {
    for (const clang::MacroDirective* each = preprocessor.getLocalMacroDirectiveHistory(name);
         each != nullptr; each = each->getPrevious()) {
      const clang::MacroInfo* macro = each->getMacroInfo();
      if (macro == nullptr || !is_users(preprocessor.getSourceManager(), macro->getDefinitionLoc()))
        continue;
      Mentioner& found = all.emplace_back(
          Mentioner{.names = {name->getName().str()}, .at = macro->getDefinitionLoc()});
      for (const clang::Token& token : macro->tokens()) {
        if (const clang::IdentifierInfo* word = token.getIdentifierInfo())
          found.words.emplace(word->getName().str(), token.getLocation());
      }
    }
  }
  Conditions conditions(preprocessor.getSourceManager());
  for (Mentioner& each : all) conditions.add_to(each);
  return all;
}

void add_host_uses(const Parsed& parsed, const Mentioner& function, const Words& names,
                   TermLeaf& leaf) {
  for (const auto& [word, at] : function.words) {
    if (!names.contains(word)) continue;
    SourcePlace place = source_place(parsed.compiler.getSourceManager(), at);
    place.column = 0;
    add_once(leaf.host_uses, place);
  }
}

void follow_constant(const Parsed& parsed, const std::vector<Mentioner>& all, TermLeaf& leaf) {
  Words names{leaf.name};
  const auto mentions_any = [&](const Mentioner& each) {
    return std::ranges::any_of(names,
                               [&](const std::string& name) { return each.words.contains(name); });
  };
  for (std::size_t known = 0; std::exchange(known, names.size()) != names.size();) {
    for (const Mentioner& each : all) {
      if (each.kind == Mentioner::Kind::carrier && mentions_any(each))
        names.insert(each.names.begin(), each.names.end());
    }
  }
  names.erase("");
  leaf.carriers.assign(names.begin(), names.end());
  std::vector<SourcePlace> definitions;
  for (const Mentioner& each : all) {
    const SourcePlace place = source_place(parsed.compiler.getSourceManager(), each.at);
    if (each.kind == Mentioner::Kind::carrier && !each.names.empty() &&
        each.names.front() == leaf.name)
      definitions.push_back(place);
    if (!mentions_any(each)) continue;
    if (each.kind == Mentioner::Kind::own_kernel) leaf.is_in_kernel = true;
    if (each.kind == Mentioner::Kind::host_function) add_host_uses(parsed, each, names, leaf);
    if (each.kind == Mentioner::Kind::kernel ||
        (each.kind == Mentioner::Kind::own_kernel && each.instances > 1))
      add_once(leaf.sharers, {each.names.front(), place, each.instances});
  }
  // A search changes all that have the name, and advice only one.
  for (const SourcePlace& place : definitions) {
    if (definitions.size() > 1 && (place.file != leaf.place.file || place.line != leaf.place.line))
      add_once(leaf.sharers, {{}, place});
  }
}

}  // namespace

void find_users(const Parsed& parsed, const clang::FunctionDecl& kernel, Leaves& leaves) {
  const clang::SourceManager& sources = parsed.compiler.getSourceManager();
  const std::vector<Mentioner> all = all_mentioners(parsed, kernel);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    TermLeaf& leaf = leaves[i];
    if (leaf.kind == TermLeaf::Kind::constant) {
      follow_constant(parsed, all, leaf);
    } else if (!leaf.name.empty()) {
      // A variable of host code is used in the function that declares it.
      for (const Mentioner& each : all) {
        const auto [first, last] = each.words.equal_range(leaf.name);
        const auto declares = [&](const auto& word) {
          const SourcePlace place = source_place(sources, word.second);
          return place.file == leaf.place.file && place.line == leaf.place.line;
        };
        if (each.kind == Mentioner::Kind::host_function && std::any_of(first, last, declares))
          add_host_uses(parsed, each, {leaf.name}, leaf);
      }
    }
    std::ranges::sort(leaf.host_uses);
  }
}

}  // namespace ktune::detail::frontend
