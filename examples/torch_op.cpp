// The operators. A refused launch reaches Python as a RuntimeError.
#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include "host/launch.cuh"

extern const long state_bytes[2];
void launch_smooth(bl::LaunchShape, float*, int, bl::StateMemory, bl::StateMemory);

void smooth(at::Tensor x, int64_t steps, at::Tensor grid, at::Tensor sum) {
  for (auto& tensor : {x, grid, sum}) {
    TORCH_CHECK(tensor.device() == x.device(), "the tensors must be on one device");
    TORCH_CHECK(tensor.is_contiguous(), "the tensors must be contiguous");
  }
  TORCH_CHECK(x.numel() % 512 == 0, "x holds two rings of whole blocks");
  const c10::cuda::CUDAGuard on(x.device());
  const bl::LaunchShape shape{unsigned(x.numel() / 512), 256, 0, c10::cuda::getCurrentCUDAStream()};
  launch_smooth(shape, x.data_ptr<float>(), steps, {grid.data_ptr(), grid.nbytes()},
                {sum.data_ptr(), sum.nbytes()});
}

TORCH_LIBRARY(example, m) {
  m.def("state_bytes", [] { return std::vector<int64_t>(state_bytes, state_bytes + 2); });
  m.def("smooth(Tensor(a!) x, int steps, Tensor(b!) grid, Tensor(c!) sum) -> ()", smooth);
}
