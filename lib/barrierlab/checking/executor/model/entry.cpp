// What the lib calls to run launches. The answer is JSON, and lasts until the next call.
#include "machine.h"

namespace bl {
namespace {

std::string run_launches(const Module& module, const RunRequest& request) {
  gpu.module = &module, gpu.request = request, gpu.most_steps = request.most_steps;
  gpu.code = module.code.data();
  gpu.orderings_run.resize(module.code.size());
  for (u32 i = 0; i < request.buffer_count; ++i) {
    const BufferRequest& buffer = request.buffers[i];
    Region::Kind kind = buffer.is_witness ? Region::witness : Region::global;
    if (buffer.is_read_only) kind = Region::unshared;
    gpu.buffers.push_back({kind, buffer.data, buffer.bytes, buffer_address(i) + buffer.offset});
  }
  start_schedule(), start_trace(), make_grids(), start_waits();
  try {
    run_to_the_end();
  } catch (const Stopped&) {
  }
  std::string lines;
  for (u32 site = 0; site < module.code.size(); ++site)
    if (gpu.orderings_run[site]) append_item(lines, std::to_string(module.origins[site].ptx_line));
  return text("{\"steps\":%llu,\"timed_out\":%d,\"findings\":[", gpu.steps, gpu.has_timed_out) +
         gpu.findings + "],\"ordering_lines\":[" + lines +
         "],\"printed\":" + json_string(gpu.printed) + "}";
}

}  // namespace

extern "C" __attribute__((visibility("default"))) const char* bl_run(const Module* module,
                                                                     const RunRequest* request) {
  static std::string answer;
  try {
    answer = run_launches(*module, *request);
  } catch (const Refused& refused) {
    answer = "{\"error\":" + json_string(refused.message) + "}";
  } catch (const std::bad_alloc&) {
    answer = "{\"error\":\"the launch needs more memory than this machine has\"}";
  }
  end_schedule();
  gpu = {};
  Clock::end_run();
  return answer.c_str();
}

}  // namespace bl
