// An application that tests script. Each line of its input is a command, with tabs between the
// words, and each is answered by one line. Kernels are `value(double* out)`.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <future>
#include <iostream>
#include <ktune/ktune.hpp>
#include <locale>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace {

using Words = std::span<const std::string>;

/// Unlike a stream, this ignores the locale.
std::string text_of(double number) {
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number).ptr};
}

/// From words such as N=2.5, which is passed as a number for ktune to spell.
ktune::Values macros_of(Words words) {
  ktune::Values macros;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    double number = 0;
    std::from_chars(word.data() + equals + 1, word.data() + word.size(), number);
    macros[word.substr(0, equals)] = word.find('.') == std::string::npos
                                         ? ktune::Value(static_cast<long>(number))
                                         : ktune::Value(number);
  }
  return macros;
}

std::string launch(const ktune::Kernel& kernel) {
  const ktune::Device device = ktune::Device::select();
  ktune::Buffer<double> out(device, std::vector{-1.0});
  ktune::Jit::get(kernel, device).launch(ktune::Range{1}, out);
  return text_of(out.read().front());
}

std::string answer(Words words);

/// The answers of several threads to one command.
std::string in_threads(int count, Words command) {
  std::vector<std::future<std::string>> threads(count);
  for (auto& thread : threads) thread = std::async(std::launch::async, answer, command);
  std::string answers;
  for (auto& thread : threads) answers += (answers.empty() ? "" : "\t") + thread.get();
  return answers;
}

/// The answers of a child and of this process, which obey one command at the same time.
std::string on_both_sides(Words command) {
  int ends[2];
  if (pipe(ends) != 0) return "error: no pipe";
  const pid_t child = fork();
  const std::string own = answer(command);
  if (child == 0) std::exit(write(ends[1], own.data(), own.size()) < 0 ? 1 : 0);
  int status = 0;
  waitpid(child, &status, 0);
  std::string childs(4096, '\0');
  childs.resize(status == 0 ? std::max<ssize_t>(0, read(ends[0], childs.data(), 4096)) : 0);
  for (const int end : ends) close(end);
  return childs + '\t' + own;
}

std::string obey(const std::string& verb, Words rest) {
  using ktune::Kernel;
  if (verb == "run")
    return launch(Kernel::from_file(rest[0], "value").with(macros_of(rest.subspan(1))));
  if (verb == "joined") return launch(Kernel::from_files({rest.begin(), rest.end()}, "value"));
  if (verb == "named") return launch(ktune::Jit::kernel(rest[0]));
  if (verb == "compiled") return std::to_string(ktune::Jit::stats().compiled);
  if (verb == "threads") return in_threads(std::stoi(rest[0]), rest.subspan(1));
  if (verb == "fork") return on_both_sides(rest);
  if (verb == "build") {
    ktune::Jit::build(Kernel::from_file(rest[0], "value"), rest[1]);
    return "done";
  }
  if (verb == "locale") {
    std::locale::global(std::locale(rest[0]));
    return std::localeconv()->decimal_point;
  }
  if (verb == "tuned") {
    const ktune::Function function =
        ktune::Jit::get(Kernel::from_file(rest[0], "value"), ktune::Device::select());
    return function.plan(ktune::Range{1}).tuned() ? "yes" : "no";
  }
  if (verb == "import")
    return std::to_string(ktune::import_cache(ktune::Jit::session(), rest[0]).records);
  if (verb == "export") {
    return std::to_string(ktune::export_cache(ktune::Jit::session(), rest[0]).records);
  }
  return "error: no command " + verb;
}

std::string answer(Words words) {
  try {
    return obey(words.front(), words.subspan(1));
  } catch (const ktune::Error& error) {
    std::string message = error.what();
    std::ranges::replace(message, '\n', ' ');
    std::ranges::replace(message, '\t', ' ');
    return "error: " + message;
  }
}

}  // namespace

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::vector<std::string> words;
    std::istringstream stream(line);
    for (std::string word; std::getline(stream, word, '\t');) words.push_back(word);
    std::cout << answer(words) << '\n' << std::flush;
  }
}
