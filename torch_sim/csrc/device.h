#pragma once
#include <c10/core/Allocator.h>

namespace sim {
extern int count;
extern bool started;
// Starts the runtime. Throws if the device cannot be used.
void touch();
c10::Allocator* allocator();
}  // namespace sim
