// A PrivateUse1 device whose memory is the host's, and whose runtime misbehaves as real ones do.
#include "device.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <pthread.h>

namespace sim {
int count = 0;
bool started = false;
static bool bad_fork = false, lost = false;
static thread_local c10::DeviceIndex current = 0;

void touch() {
  TORCH_CHECK(!bad_fork, "Cannot re-initialize sim in forked subprocess");
  TORCH_CHECK(count > 0, "sim error: no device is visible");
  TORCH_CHECK(!lost, "sim error: SIM_ERROR_DEVICE_LOST");
  if (!started) pthread_atfork(nullptr, nullptr, [] { bad_fork = true; });
  started = true;
}

namespace {
constexpr auto kSim = c10::DeviceType::PrivateUse1;

struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kSim; }
  c10::Device getDevice() const override { return {kSim, current}; }
  void setDevice(c10::Device d) const override {
    TORCH_CHECK(d.index() < count, "sim error: invalid device ordinal ", int(d.index()));
    uncheckedSetDevice(d);
  }
  void uncheckedSetDevice(c10::Device d) const noexcept override { if (d.has_index()) current = d.index(); }
  c10::Device exchangeDevice(c10::Device d) const override { auto old = getDevice(); setDevice(d); return old; }
  c10::Stream getStream(c10::Device d) const override { return c10::Stream(c10::Stream::DEFAULT, d); }
  c10::Stream exchangeStream(c10::Stream s) const override { return getStream(s.device()); }
  c10::DeviceIndex deviceCount() const noexcept override { return count; }
  void record(void**, const c10::Stream&, const c10::DeviceIndex, const c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
  bool queryEvent(void*) const override { return true; }
  void synchronizeDevice(const c10::DeviceIndex) const override { touch(); }
  void synchronizeStream(const c10::Stream&) const override { touch(); }
};
C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

struct Allocator final : c10::Allocator {
  c10::DataPtr allocate(size_t size) override {
    touch();
    void* data = c10::alloc_cpu(size);
    return {data, data, &c10::free_cpu, {kSim, current}};
  }
  void copy_data(void* to, const void* from, size_t size) const override { default_copy_data(to, from, size); }
} host_memory;
REGISTER_ALLOCATOR(kSim, &host_memory);
}  // namespace

c10::Allocator* allocator() { return &host_memory; }

extern "C" {
void sim_set_count(int n) { count = n; }
void sim_lose() { lost = true; }
int sim_started() { return started; }
int sim_bad_fork() { return bad_fork; }
int sim_current() { return current; }
void sim_set_current(int n) { current = n; }
}
}  // namespace sim
