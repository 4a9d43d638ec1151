// Arguments that are trees: structures by field, and the pointers that tuning follows.

#include "tests/allocations.hpp"
#include "tests/api/tuning_fixture.hpp"

namespace ktune::test {
namespace {

class Structures : public Tuning {
 protected:
  void SetUp() override {
    Tuning::SetUp();
    if (!IsSkipped() && is_opencl()) GTEST_SKIP() << "an OpenCL buffer has no address";
  }

  static constexpr std::array modes{TuneOptions::Mode::worker, TuneOptions::Mode::in_process,
                                    TuneOptions::Mode::in_place};
};

constexpr const char* state_kernel = R"(
struct Extent { int n; float scale[2]; };
struct State { float* u; const float* v; Extent extent; const char* label; };
KERNEL void k(State s) {
  if (INDEX < s.extent.n) s.u[INDEX - 1] += s.extent.scale[1] * s.v[INDEX] + FAULT;
})";

struct HostState {
  float* u;
  const float* v;
  int n;
  std::array<float, 2> scale;
  const char* label;
};

float* start_of(const Buffer<float>& buffer) { return static_cast<float*>(buffer.native()); }

TEST_F(Structures, PointersInOneAreFollowedAndTheCallersDataStays) {
  const Function function = get(state_kernel, only({{"FAULT", {0, 1}}}));
  const Buffer<float> u = filled(300, 5.0F);
  const Buffer<float> v = filled(300, 1.0F);
  // The kernel looks behind its pointer, and never at the label.
  const HostState state{start_of(u) + 1, start_of(v), 300, {0, 2}, "host text"};
  for (const TuneOptions::Mode mode : modes) {
    const TuneResult result = function.tune({.fresh = true, .mode = mode}, Range{300}, state);
    EXPECT_THAT(statuses(result), testing::ElementsAre(Status::ok, Status::wrong_result));
    EXPECT_THAT(result.trials[1].reason, HasSubstr("s.u: element 0 is 8, and should be 7"));
    EXPECT_THAT(u.read(), Each(5.0F));
  }
  function.launch(Range{300}, state);
  const std::size_t before = allocations();
  function.launch(Range{300}, state);
  EXPECT_EQ(allocations(), before);
  EXPECT_THAT(u.read(), Each(9.0F));

  const std::vector<float> unknown(300);
  for (const TuneOptions::Mode mode : modes) {
    EXPECT_THAT(
        [&] { function.tune({.mode = mode}, Range{300}, HostState{state.u, unknown.data(), 300}); },
        ThrowsMessage<InputError>(HasSubstr("s.v (const float *) cannot be followed")));
  }
  EXPECT_THAT(u.read(), Each(9.0F));
}

TEST_F(Structures, FieldsAreCheckedConvertedAndPacked) {
  const Function function =
      get(state_kernel, only({{"FAULT", {0}}}, {.args = {{.name = "s.v", .count = "n"},
                                                         {.name = "s.extent.n", .value = "n"}}}));
  const Buffer<float> u = filled(101, 5.0F);
  const Buffer<float> v = filled(100, 1.0F);
  const auto state = [&](const Argument& second, const Argument& n, const char* name = "label") {
    return Fields{{"extent", Fields{{"", n}, {"", Fields{{"", 0.0F}, {"", 3.0F}}}}},
                  {"u", view(start_of(u) + 1, 100)},
                  {"v", second},
                  {name, nullptr}};
  };
  function.launch(Range{100}, state(v, std::size_t{100}));
  EXPECT_EQ(u.read()[99], 8);
  EXPECT_EQ(u.read()[100], 5);

  const auto refuses = [&](const Fields& given, const char* message) {
    EXPECT_THAT([&] { function.launch(Range{100}, given); },
                ThrowsMessage<InputError>(HasSubstr(message)));
  };
  refuses(state(filled(100, 1.0), 100),
          "\"s.v\", has type const float *, but was given a buffer of double");
  refuses(state(v, 1LL << 40),
          "\"s.extent.n\", has type int, but was given 1099511627776, which does not fit");
  refuses(state(v, 100, "lable"), R"(was not given its field "label" (is it "lable"?))");
  refuses(state(filled(99, 1.0F), 100), "\"s.v\", has 99 elements, but this launch needs 100");
  EXPECT_EQ(u.read()[99], 8);
}

TEST_F(Structures, ListsRangesAndVariablesAreFollowedToAnyDepth) {
  struct Node {
    void* next;
    float* begin;
    float* end;
  };
  const Function function = get(R"(
    struct Node { Node* next; float* begin; float* end; };
    struct Extra { const float* step; };
    __constant__ Extra extra;
    KERNEL void k(Node* const* head) {
      for (Node* node = *head; node != nullptr; node = node->next) {
        if (node->begin + INDEX < node->end && (FAULT == 0 || node->next != nullptr)) node->begin[INDEX] += *extra.step;
      }
    })",
                                only({{"FAULT", {0, 1}}}));
  const Buffer<float> step = filled(1, 2.0F);
  set_variable(function, "extra", step.native());
  const Buffer<float> a = filled(128, 1.0F);
  const Buffer<float> b = filled(128, 1.0F);
  const Buffer<Node> last = filled(1, Node{nullptr, start_of(b), start_of(b) + 128});
  Buffer<Node> first = filled(1, Node{last.native(), start_of(a), start_of(a) + 128});
  const Buffer<void*> head = filled(1, first.native());
  for (const TuneOptions::Mode mode : modes) {
    const TuneResult result = function.tune({.fresh = true, .mode = mode}, Range{128}, head);
    EXPECT_THAT(statuses(result), testing::ElementsAre(Status::ok, Status::wrong_result));
    EXPECT_THAT(a.read(), Each(1.0F));
    EXPECT_THAT(b.read(), Each(1.0F));
  }
  function.launch(Range{128}, head);
  EXPECT_THAT(b.read(), Each(3.0F));

  std::vector<float> unknown(128);
  first.write(std::array{Node{last.native(), unknown.data(), nullptr}});
  EXPECT_THAT(
      [&] { function.tune(Range{128}, head); },
      ThrowsMessage<InputError>(HasSubstr("head[0][0].begin (float *) cannot be followed")));
}

}  // namespace
}  // namespace ktune::test
