#pragma once

/// Marks what libktune exports. All else in it is hidden.
#define KTUNE_API __attribute__((visibility("default")))
