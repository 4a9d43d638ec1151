#pragma once

// What the manual's fragments of C++ take for granted.

#include <algorithm>
#include <cstdint>
#include <ktune/ktune.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

extern const ktune::Device device;
extern const ktune::Stream stream;
extern const ktune::Kernel kernel;
extern const ktune::Function blur, reduce, relax, saxpy, shrink;
extern const ktune::StepFunction advance;
extern const std::string text;
extern ktune::Buffer<float> in, out, values, x, y;
extern const int w, h, n;
extern const std::vector<std::uint8_t> pixels;
extern const std::vector<int> wanted;
extern const std::vector<ktune::TuneResult> results;

void my_log(ktune::LogLevel level, std::string_view text);
