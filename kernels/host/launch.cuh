// Host code for CUDA and HIP: zeroed state, and a launch that refuses what would hang or overrun.
#pragma once

#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime.h>
#define BL_RUNTIME(name) hip##name
#define BL_ATTRIBUTE(cuda, hip) hipDeviceAttribute##hip
#else
#include <cuda_runtime.h>
#define BL_RUNTIME(name) cuda##name
#define BL_ATTRIBUTE(cuda, hip) cudaDevAttr##cuda
#endif

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>

#include "state_of.cuh"

namespace bl {

// Nothing was launched. `what()` names the cause.
struct LaunchError : std::runtime_error {
  explicit LaunchError(const std::string& cause) : std::runtime_error("barrierlab: " + cause) {}
};

struct LaunchShape {
  dim3 blocks, threads;
  size_t shared_bytes = 0;
  BL_RUNTIME(Stream_t) stream = nullptr;
};

// Device memory for one barrier. It is zero before its first launch, and never needs to be again.
struct StateMemory {
  void* address;
  size_t bytes;
};

namespace launching {

using std::to_string;

inline void require(BL_RUNTIME(Error_t) status) {
  if (status == BL_RUNTIME(Success)) return;
  (void)BL_RUNTIME(GetLastError)();  // or the caller's next check would find it again
  throw LaunchError(BL_RUNTIME(GetErrorString)(status));
}

inline unsigned long long count(dim3 extent) { return 1ull * extent.x * extent.y * extent.z; }

template <class Attribute> int of_this_card(Attribute attribute) {
  int device, value;
  require(BL_RUNTIME(GetDevice)(&device));
  require(BL_RUNTIME(DeviceGetAttribute)(&value, attribute, device));
  return value;
}

template <class T> struct Parameter {
  using Given = T;
  static T checked(T given, const LaunchShape&) { return given; }
};

template <class Barrier> struct Parameter<StateOf<Barrier>> {
  using Given = StateMemory;
  using State = typename Barrier::State;

  static StateOf<Barrier> checked(StateMemory given, const LaunchShape& shape) {
    if (const size_t bytes = given.address ? given.bytes : 0; bytes < sizeof(State))
      throw LaunchError("the state is too small: " + to_string(bytes) + " bytes, not " +
                        to_string(sizeof(State)));
    if (reinterpret_cast<std::uintptr_t>(given.address) % alignof(State) != 0)
      throw LaunchError("the state is not aligned to " + to_string(alignof(State)) + " bytes");
    if (count(shape.blocks) > max_blocks_of<Barrier>)
      throw LaunchError("the barrier takes at most " + to_string(max_blocks_of<Barrier>) +
                        " blocks, not " + to_string(count(shape.blocks)));
    if (needs_whole_warps<Barrier> &&
        count(shape.threads) % of_this_card(BL_ATTRIBUTE(WarpSize, WarpSize)) != 0)
      throw LaunchError("the barrier needs whole warps, and " + to_string(count(shape.threads)) +
                        " threads are not");
    return {static_cast<State*>(given.address)};
  }
};

}  // namespace launching

// Owns the state of one barrier, on the current device.
template <class Barrier> class NewState : public StateMemory {
 public:
  NewState() : StateMemory{nullptr, sizeof(typename Barrier::State)} {
    launching::require(BL_RUNTIME(Malloc)(&address, bytes));
    owner_.reset(address);
    launching::require(BL_RUNTIME(Memset)(address, 0, bytes));
    launching::require(BL_RUNTIME(StreamSynchronize)(nullptr));  // the launch may be on any stream
  }

 private:
  std::unique_ptr<void, BL_RUNTIME(Error_t) (*)(void*)> owner_{nullptr, BL_RUNTIME(Free)};
};

inline unsigned sm_count() {
  return launching::of_this_card(BL_ATTRIBUTE(MultiProcessorCount, MultiprocessorCount));
}

// The largest grid of this kernel whose blocks all run at once.
template <class... Parameters>
unsigned resident_blocks(void (*kernel)(Parameters...), dim3 threads, size_t shared_bytes = 0) {
  int per_sm;
  launching::require(BL_RUNTIME(OccupancyMaxActiveBlocksPerMultiprocessor)(
      &per_sm, reinterpret_cast<const void*>(kernel), int(launching::count(threads)),
      shared_bytes));
  return per_sm * sm_count();
}

// Each StateOf parameter takes a NewState or a StateMemory. The launch is cooperative, so that the
// grid starts only when all of it fits, whatever else is running.
template <class... Parameters>
void safe_launch(void (*kernel)(Parameters...), const LaunchShape& shape,
                 typename launching::Parameter<Parameters>::Given... given) {
  using namespace launching;
  std::tuple<Parameters...> values{Parameter<Parameters>::checked(given, shape)...};
  if (const unsigned room = resident_blocks(kernel, shape.threads, shape.shared_bytes);
      count(shape.blocks) > room)
    throw LaunchError(to_string(count(shape.blocks)) + " blocks of " +
                      to_string(count(shape.threads)) + " threads cannot be resident: at most " +
                      to_string(room) + " fit");
  std::apply([&](auto&... value) {
    void* addresses[] = {&value..., nullptr};
    require(BL_RUNTIME(LaunchCooperativeKernel)(reinterpret_cast<const void*>(kernel), shape.blocks,
                                                shape.threads, addresses, shape.shared_bytes,
                                                shape.stream));
  }, values);
}

}  // namespace bl

#undef BL_RUNTIME
#undef BL_ATTRIBUTE
