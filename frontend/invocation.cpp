#include "frontend/invocation.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Tooling/Tooling.h>

#include "frontend/outline.hpp"

namespace ktune::detail::frontend {
namespace {

/// nvcc also takes "<< <" and ">> >", which Visual Studio makes of a launch's marks. Clang does
/// not, so they are joined, with all else in its place. Empty if the text has none.
std::optional<std::string> with_joined_launches(std::string_view text) {
  if (text.find("<< <") == std::string_view::npos) return std::nullopt;
  std::string joined(text);
  const std::vector<Token> tokens = tokens_of(joined);
  bool is_open = false;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const std::string_view mark = text.substr(tokens[i].begin, 4);
    if (mark != (is_open ? ">> >" : "<< <") || tokens[i - 1].text == "operator") continue;
    std::swap(joined[tokens[i].begin + 2], joined[tokens[i].begin + 3]);
    is_open = !is_open;
  }
  return joined;
}

// NOLINTBEGIN(readability-identifier-naming): Clang's names.
class Consumer : public clang::ASTConsumer {
 public:
  Consumer(clang::CompilerInstance& compiler, const Invocation& run, std::exception_ptr& failure)
      : compiler_(compiler), run_(run), failure_(failure) {}

  bool HandleTopLevelDecl(clang::DeclGroupRef) override { return !run_.goes_on || run_.goes_on(); }

  void HandleTranslationUnit(clang::ASTContext&) override {
    try {
      run_.finish(compiler_);
    } catch (...) {
      failure_ = std::current_exception();  // Clang's own frames cannot be unwound.
    }
  }

 private:
  clang::CompilerInstance& compiler_;
  const Invocation& run_;
  std::exception_ptr& failure_;
};

template <class Base>
class Action : public Base {
 public:
  Action(const Invocation& run, std::exception_ptr& failure) : run_(run), failure_(failure) {}

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    compiler.getDiagnostics().setFatalsAsError(true);
    run_.start(compiler);
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<Consumer>(compiler, run_, failure_));
    consumers.push_back(Base::CreateASTConsumer(compiler, file));
    if (!consumers.back()) return nullptr;
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

 private:
  const Invocation& run_;
  std::exception_ptr& failure_;
};

class Factory : public clang::tooling::FrontendActionFactory {
 public:
  Factory(const Invocation& run, std::exception_ptr& failure) : run_(run), failure_(failure) {}

  std::unique_ptr<clang::FrontendAction> create() override {
    if (run_.writes.empty())
      return std::make_unique<Action<clang::SyntaxOnlyAction>>(run_, failure_);
    return std::make_unique<Action<clang::GeneratePCHAction>>(run_, failure_);
  }

  bool runInvocation(std::shared_ptr<clang::CompilerInvocation> invocation,
                     clang::FileManager* files,
                     std::shared_ptr<clang::PCHContainerOperations> containers,
                     clang::DiagnosticConsumer* diagnostics) override {
    clang::FrontendOptions& frontend = invocation->getFrontendOpts();
    // NVIDIA's headers declare what Clang would have built in for the other side.
    if (frontend.AuxTriple.starts_with("nvptx")) frontend.AuxTriple.clear();
    frontend.OutputFile = run_.writes;
    frontend.AllowPCMWithCompilerErrors = true;
    clang::PreprocessorOptions& preprocessor = invocation->getPreprocessorOpts();
    preprocessor.AllowPCHWithCompilerErrors = true;
    preprocessor.DisablePCHOrModuleValidation = clang::DisableValidationForModuleKind::PCH;
    preprocessor.ImplicitPCHInclude = run_.loads;
    if (!run_.first_header.empty()) preprocessor.Includes.emplace_back(run_.first_header);
    return FrontendActionFactory::runInvocation(std::move(invocation), files, std::move(containers),
                                                diagnostics);
  }

 private:
  const Invocation& run_;
  std::exception_ptr& failure_;
};
// NOLINTEND(readability-identifier-naming)

std::vector<std::string> arguments_for(const Invocation& run) {
  // With spell checking, an unknown type would quietly become a known one of a similar name.
  std::vector<std::string> arguments{"clang",
                                     "-fsyntax-only",
                                     "-w",
                                     "-Wno-everything",
                                     "-ferror-limit=0",
                                     "-fno-spell-checking",
                                     "-fno-caret-diagnostics",
                                     "-Qunused-arguments",
                                     "--no-default-config",
                                     "-I",
                                     std::string(unit_folder)};
  const auto add = [&](std::initializer_list<std::string> more) {
    arguments.insert(arguments.end(), more);
  };
  arguments.insert(arguments.end(), run.setup.arguments.begin(), run.setup.arguments.end());
  if (run.unit.language == Language::cuda || run.unit.language == Language::hip)
    add({"-Xclang", "-fcuda-allow-variadic-functions"});
  for (const std::string& folder : run.unit.include_folders) add({"-I", folder});
  add({"-isystem", std::string(system_folder)});
  for (const std::string& folder : run.setup.folders) add({"-isystem", folder});
  add({std::string(run.input)});
  return arguments;
}

}  // namespace

void invoke(const Invocation& invocation) {
  const auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto all =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  all->pushOverlay(memory);
  for (const auto& [path, text] : invocation.files) {
    const std::optional<std::string> joined = with_joined_launches(text);
    memory->addFile(path, 0,
                    joined ? llvm::MemoryBuffer::getMemBufferCopy(*joined, path)
                           : llvm::MemoryBuffer::getMemBuffer(text, path));
  }
  const auto manager =
      llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), all);
  std::exception_ptr failure;
  Factory factory(invocation, failure);
  clang::tooling::ToolInvocation tool(arguments_for(invocation), &factory, manager.get(),
                                      std::make_shared<clang::PCHContainerOperations>());
  tool.setDiagnosticConsumer(&invocation.diagnostics);
  tool.run();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ktune::detail::frontend
