#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <ktune/error.hpp>
#include <ktune/replay.hpp>
#include <ktune/results.hpp>
#include <locale>
#include <nlohmann/json.hpp>

#include "base/files.hpp"

namespace ktune::detail::results_test {
namespace {

using Status = Trial::Status;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

Trial timed(Values config, double time_ms) {
  return {std::move(config), Status::ok, time_ms, {time_ms}};
}

Trial failed(Values config, Status status, std::string reason) {
  return {std::move(config), status, std::nullopt, {}, std::move(reason)};
}

/// The first trial is the default.
TuneResult result_of(std::vector<Trial> trials, std::size_t winner = 0) {
  TuneResult result{"blur.cu", "blur", {}, {Range(64, 32), {{"w", 64}}}, "cuda:0"};
  result.model = "Model 1";
  if (!trials.empty()) {
    result.default_trial = trials.front();
    result.best = trials[winner];
  }
  result.trials = std::move(trials);
  return result;
}

Values block(int x, int y) { return {{"block_size_x", x}, {"block_size_y", y}}; }

class Results : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder); }
  void TearDown() override { fs::remove_all(folder); }

  std::string written(const std::vector<TuneResult>& results, const std::string& name) const {
    EXPECT_THAT(write_results(results, folder / name), ElementsAre(folder / name));
    return read_file(folder / name).bytes;
  }
  std::string report(const TuneResult& result) const { return written({result}, "report.html"); }

  const fs::path folder = testing::TempDir() + "ktune results " + std::to_string(getpid());
};

TEST_F(Results, CsvQuotesAndDisarmsTextButKeepsNumbers) {
  const TuneResult result = result_of({
      {{{"T", "pair<a, b>"}, {"scale", 0.5}}, Status::pruned, 0.1 + 0.2, {1, 2}},
      failed({{"T", "-O3"}, {"scale", -1}}, Status::compile_error, "=1+1 \"x\"\nnext"),
      {{{"T", " padded"}}, Status::wrong_result, 0.001, {}, " @x \xff"},
  });
  EXPECT_EQ(written({result}, "out.csv"),
            "T,scale,time_ms,status,samples,reason\n"
            "\"pair<a, b>\",0.5,0.30000000000000004,pruned,2,\n"
            "'-O3,-1,,compile_error,0,\"'=1+1 \"\"x\"\"\nnext\"\n"
            "' padded,,,wrong_result,0,' @x \uFFFD\n");
}

TEST_F(Results, CsvGivesBackTheTextThatItWasGiven) {
  std::vector<Trial> trials{timed({{"MAR1", 10}}, 1)};
  for (const char* text :
       {"10",  "010", "-5",  "1e5", "1.50", "TRUE", "5-Jan", "1 PM", " x",  "x ",
        "x\n", "'10", "'1'", "'c'", "'",    "",     "1,2",   "0.5f", "nan", "max"})
    trials.push_back(timed({{"MAR1", text}}, 1));
  EXPECT_THAT(written({result_of(trials)}, "out.csv"),
              AllOf(HasSubstr("\n10,"), HasSubstr("\n'010,"), HasSubstr("\n'1e5,"),
                    HasSubstr("\n'5-Jan,"), HasSubstr("\n'1 PM,"), HasSubstr("\n0.5f,")));
  const ReplayResult read = replay(folder / "out.csv", {.strategy = "exhaustive"});
  ASSERT_EQ(read.trials.size(), trials.size());
  for (std::size_t i = 0; i < trials.size(); ++i)
    EXPECT_EQ(read.trials[i].config, trials[i].config) << to_string(trials[i].config);
}

TEST_F(Results, NoFormatFollowsTheLocale) {
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const TuneResult result = result_of({timed({{"n", 4096}}, 2.5), timed({{"n", 0.5}}, 1234.5)});
  for (const char* name : {"out.csv", "out.json", "out.html"}) {
    const std::string usual = written({result}, name);
    const std::locale before = std::locale::global(std::locale(std::locale(), new Comma));
    EXPECT_EQ(written({result}, name), usual);
    std::locale::global(before);
  }
}

TEST_F(Results, T4HoldsTimesAndMetadata) {
  const Trial trial{{{"T", "float"}, {"on", true}, {"n", 2}}, Status::ok, 1.5, {1, 2}, "", 40};
  const auto t4 = nlohmann::json::parse(written({result_of({trial})}, "out.json"));
  EXPECT_EQ(t4["schema_version"], "1.0.0");
  EXPECT_EQ(t4["metadata"]["kernel"], "blur");
  EXPECT_EQ(t4["metadata"]["device"], "cuda:0");
  EXPECT_EQ(t4["metadata"]["size"]["w"], 64);
  EXPECT_EQ(t4["results"], nlohmann::json::parse(R"([{
    "configuration": {"T": "float", "on": true, "n": 2},
    "times": {"compilation_time": 40, "compilation": 40, "runtimes": [1, 2]},
    "invalidity": "correct", "correctness": 1, "objectives": ["time"], "status": "ok",
    "measurements": [{"name": "time", "value": 1.5, "unit": "ms"}]}])"));
}

TEST_F(Results, T4NamesEachKindOfFailure) {
  const std::pair<Status, std::string> kinds[] = {
      {Status::pruned, "correct"},          {Status::invalid, "constraints"},
      {Status::compile_error, "compile"},   {Status::launch_error, "runtime"},
      {Status::crashed, "runtime"},         {Status::timeout, "timeout"},
      {Status::wrong_result, "correctness"}};
  for (const auto& [status, name] : kinds) {
    const TuneResult result = result_of({timed({}, 1), {{}, status, 2, {}, "Latin-1: \xe9"}});
    const auto entry = nlohmann::json::parse(written({result}, "out.json"))["results"][1];
    EXPECT_EQ(entry["invalidity"], name);
    EXPECT_EQ(entry["correctness"], name == "correct" ? 1 : 0);
    EXPECT_EQ(entry["measurements"].size(), name == "correct" ? 1U : 0U);
    EXPECT_TRUE(entry["configuration"].is_object());
  }
}

TEST_F(Results, SeveralSearchesGetSafeAndDistinctFiles) {
  std::vector<TuneResult> results(6, result_of({timed({{"n", 1}}, 1)}));
  results[1].size.named = {{"w", 65}};
  results[3].kernel = "ns::blur<a/b>";
  results[3].variant = {{"R", 2}};
  results[3].trials[0].time_ms = 7;
  results[4].kernel = std::string(500, 'k');
  results[5].kernel = std::string(500, 'K');
  const std::vector<fs::path> files = write_results(results, folder / "out.csv");
  EXPECT_THAT(files, ElementsAre(folder / "out-blur-cuda_0-64x32-w_64.csv",
                                 folder / "out-blur-cuda_0-64x32-w_65.csv",
                                 folder / "out-blur-cuda_0-64x32-w_64-2.csv",
                                 folder / "out-ns_blur_a_b-R_2-cuda_0-64x32.csv",
                                 folder / ("out-" + std::string(40, 'k') + "-cuda_0-64x32.csv"),
                                 folder / ("out-" + std::string(40, 'K') + "-cuda_0-64x32-2.csv")));
  EXPECT_THAT(read_file(files[3]).bytes, HasSubstr("1,7,ok"));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 6);
}

TEST_F(Results, AReaderOfTheOldFileIsNotDisturbed) {
  write_file(folder / "out.csv", "old");
  std::ifstream reader(folder / "out.csv");
  EXPECT_EQ(written({}, "out.csv"), "time_ms,status,samples,reason\n");
  std::string word;
  reader >> word;
  EXPECT_EQ(word, "old");
}

TEST_F(Results, RefusesFilesThatItCannotOrMustNotWrite) {
  fs::create_directory(folder / "folder.csv");
  write_file(folder / "problem.json", R"({"ConfigurationSpace": {}})");
  const std::pair<const char*, const char*> cases[] = {{"out.txt", "must end in .csv"},
                                                       {"out", "must end in .csv"},
                                                       {"absent/out.csv", "there is no folder"},
                                                       {"folder.csv", "not a regular file"},
                                                       {"problem.json", "T1 problem"}};
  for (const auto& [name, cause] : cases) {
    const fs::path file = folder / name;
    const auto refuses = ThrowsMessage<InputError>(AllOf(HasSubstr(name), HasSubstr(cause)));
    EXPECT_THAT([&] { check_results_file(file); }, refuses);
    EXPECT_THAT([&] { write_results({}, file); }, refuses);
  }
  EXPECT_NO_THROW(check_results_file(folder / "OUT.HTML"));
}

TEST_F(Results, ReportShowsTheGainAndTheBestTimeOfEachBlock) {
  std::vector<Trial> trials{timed(block(128, 1), 6), timed(block(32, 1), 4), timed(block(32, 2), 3),
                            timed(block(32, 2), 2), timed(block(128, 2), 0.1)};
  trials.back().status = Status::wrong_result;
  EXPECT_THAT(report(result_of(trials, 3)),
              AllOf(HasSubstr("<b>3.00×</b>"), HasSubstr("2.00 ms, came at trial 4"),
                    HasSubstr("<th scope='col'>32<th scope='col'>128"),
                    HasSubstr("winner' title='1.00× the fastest; 2 trials'>2.00</td>"
                              "<td class='lost'"),
                    HasSubstr("<b>block_size_x</b> <span>up to 3.00×"),
                    HasSubstr("<b>block_size_y</b> <span>up to 2.00×")));
}

TEST_F(Results, ReportAveragesTheSizesOfOneKernelAndDevice) {
  const TuneResult twice = result_of({timed(block(1, 1), 2), timed(block(2, 1), 1)}, 1);
  const TuneResult eightfold = result_of({timed(block(1, 1), 8), timed(block(2, 1), 1)}, 1);
  TuneResult elsewhere = eightfold;
  elsewhere.model = "Model 2";
  EXPECT_THAT(written({twice, elsewhere, eightfold}, "report.html"),
              AllOf(testing::ContainsRegex("Geometric mean(<[^>]*>)+4\\.00×"),
                    HasSubstr("<dl class='strip'>")));
}

TEST_F(Results, ReportMapsTheStrongestParametersWhereNoBlockVaries) {
  const auto config = [](int a, int b, int c) { return Values{{"a", a}, {"b", b}, {"c", c}}; };
  const std::string html =
      report(result_of({timed(config(0, 0, 0), 1), timed(config(1, 0, 0), 1.1),
                        timed(config(0, 1, 0), 2), timed(config(0, 0, 1), 5)}));
  EXPECT_THAT(html, HasSubstr("<th colspan='2'>c</tr>\n<tr><th>b<th"));
}

TEST_F(Results, ReportGroupsReasonsThatDifferOnlyInNumbers) {
  const std::string html = report(result_of({
      timed(block(1, 1), 1),
      failed(block(2, 1), Status::wrong_result, "out[3] is -1.5e+10"),
      failed(block(3, 1), Status::wrong_result, "out[400] is 2"),
      failed(block(4, 1), Status::compile_error, "no binary\nk.cu(1): warning\nk.cu(2): error: A"),
      failed(block(5, 1), Status::compile_error, "no binary\nk.cu(9): error: B"),
  }));
  EXPECT_THAT(html, AllOf(HasSubstr("4 of 5 trials failed"), HasSubstr("<b>2</b> out[3] is"),
                          HasSubstr("<b>1</b> k.cu(2): error: A</summary>"),
                          HasSubstr("<b>1</b> k.cu(9): error: B</summary>")));
}

TEST_F(Results, ReportKeepsTextAsText) {
  const std::string text = "<script>'\"&\xff";
  TuneResult result = result_of(
      {timed({{text, text}, {text + "2", 1}}, 2), timed({{text, text + "b"}, {text + "2", 2}}, 1),
       failed({{text, text}}, Status::crashed, text)},
      1);
  result.source = result.kernel = result.device = result.note = result.error = text;
  result.model = text + "2";
  result.variant = result.size.named = {{text, text}};
  const auto is_safe = AllOf(HasSubstr("&lt;script&gt;&#39;&quot;&amp;\uFFFD"),
                             Not(HasSubstr("<script")), Not(HasSubstr("\xff")));
  EXPECT_THAT(report(result), is_safe);
  for (Trial& trial : result.trials) trial.config.erase(text + "2");
  EXPECT_THAT(report(result), AllOf(is_safe, HasSubstr("class='strip'")));
}

TEST_F(Results, ReportCopesWithLittleToShow) {
  TuneResult broken;
  broken.error = "no such kernel";
  const std::string html = written(
      {broken, result_of({}), result_of({timed({}, 1)}), result_of({timed({}, 1), timed({}, 1)}),
       result_of({failed(block(1, 1), Status::crashed, ""), timed(block(1, 2), 1)}, 1),
       result_of({timed(block(1, 1), 0), timed(block(1, 2), NAN), timed(block(2, 2), -1)})},
      "report.html");
  EXPECT_THAT(
      html, AllOf(HasSubstr("no such kernel"), HasSubstr("No trials"), HasSubstr("no reason given"),
                  HasSubstr("search-6"), Not(HasSubstr("nan")), Not(HasSubstr("inf"))));
  EXPECT_THAT(written({}, "report.html"), HasSubstr("Nothing has been tuned"));
}

TEST_F(Results, ReportStaysSmallWithManyTrials) {
  std::vector<Trial> trials;
  for (int i = 0; i < 100'000; ++i) {
    Values config = block(i % 400, i / 400);
    const std::string reason(1 + i % 97, static_cast<char>('a' + i % 26));
    trials.push_back(i % 7 == 6 ? failed(std::move(config), Status::invalid, reason)
                                : timed(std::move(config), (2 - i * 1e-5) * (1 + i * 31 % 101)));
  }
  const std::string html = report(result_of(std::move(trials)));
  EXPECT_THAT(html, AllOf(HasSubstr("100,000 trials"), HasSubstr(">375–399<"),
                          HasSubstr("for other reasons")));
  EXPECT_LT(html.size(), 150'000U);
}

}  // namespace
}  // namespace ktune::detail::results_test
