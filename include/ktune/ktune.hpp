#pragma once

// IWYU pragma: begin_exports
#include <ktune/argument.hpp>
#include <ktune/buffer.hpp>
#include <ktune/cache.hpp>
#include <ktune/cluster.hpp>
#include <ktune/device.hpp>
#include <ktune/doctor.hpp>
#include <ktune/error.hpp>
#include <ktune/function.hpp>
#include <ktune/geometry.hpp>
#include <ktune/image.hpp>
#include <ktune/kernel.hpp>
#include <ktune/log.hpp>
#include <ktune/precision.hpp>
#include <ktune/program.hpp>
#include <ktune/project.hpp>
#include <ktune/replay.hpp>
#include <ktune/results.hpp>
#include <ktune/session.hpp>
#include <ktune/signature.hpp>
#include <ktune/step.hpp>
#include <ktune/stop.hpp>
#include <ktune/tuning.hpp>
#include <ktune/value.hpp>
// IWYU pragma: end_exports
