#pragma once

// ktune's plain values as Python's. A structure becomes its namesake in ktune/results.py.

#include <nanobind/nanobind.h>

#include <array>
#include <ktune/cache.hpp>
#include <ktune/project.hpp>
#include <string_view>

namespace ktune::python {

namespace nb = nanobind;

/// By Scalar. Most are NumPy's names too.
inline constexpr std::array<std::string_view, 15> scalar_names{
    "other", "bool",   "int8",    "uint8",    "int16",   "uint16",  "int32",     "uint32",
    "int64", "uint64", "float16", "bfloat16", "float32", "float64", "longdouble"};

/// Bytes that are not UTF-8, as from a Latin-1 source, come out as escapes.
nb::object to_python(std::string_view text);
inline nb::object to_python(const char* text) { return to_python(std::string_view(text)); }
inline nb::object to_python(const std::string& text) { return to_python(std::string_view(text)); }
nb::object to_python(const Values& values);
nb::object to_python(const Grid& grid);
nb::object to_python(const Block& block);
nb::object to_python(const DeviceInfo& info);
nb::object to_python(const Survey& survey);
nb::object to_python(const Signature& signature);
nb::object to_python(const Resources& resources);
nb::object to_python(const Progress& progress);
nb::object to_python(const TuneResult& result);
nb::object to_python(const TuneReport& report);
nb::object to_python(const BuildReport& report);
nb::object to_python(const std::vector<Record>& records);
nb::object to_python(const Stats& stats);
nb::object to_python(const CacheCounts& counts);
nb::object to_python(const ExportReport& report);

}  // namespace ktune::python
