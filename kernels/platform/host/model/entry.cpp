// What the lib calls: load a subject, launch it, and list the calls that can be mutated.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <utility>

#define BL_MODEL
#include "calls.cpp"

namespace bl::host {
namespace {

void thread_main() {
  gpu.subject.kernel(gpu.run, gpu.launch.axes);
  settle();
  scheduler.pause(scheduler.delay());
  gpu.self->status = Thread::exited;
  if (--gpu.live_threads[gpu.self->block] == 0) note("is the last of its block to exit");
  scheduler.note_progress();
  model->meetings.exit();
  scheduler.run_next();
}

Dim3 extent(u32 total, u32 y, u32 z) { return {total / (y * z), y, z}; }
Dim3 index(u32 rank, Dim3 extent) {
  return {rank % extent.x, rank / extent.x % extent.y, rank / extent.x / extent.y};
}

void make_threads() {
  const Launch& launch = gpu.launch;
  const Dim3 block_extent = extent(launch.threads, launch.block_y, launch.block_z);
  const Dim3 grid_extent = extent(launch.blocks, launch.grid_y, launch.grid_z);
  gpu.threads.assign(gpu.thread_count() + launch.blocks, {});
  gpu.live_threads.assign(launch.blocks, launch.threads);
  for (u32 id = 0; id < gpu.threads.size(); ++id) {
    Thread& thread = gpu.threads[id];
    const bool is_engine = id >= gpu.thread_count();
    thread.id = id;
    thread.block = is_engine ? id - gpu.thread_count() : id / launch.threads;
    thread.rank = is_engine ? launch.threads : id % launch.threads;
    thread.position = {index(thread.rank, block_extent),
                       index(thread.block, grid_extent),
                       block_extent,
                       grid_extent,
                       thread.rank,
                       thread.block,
                       launch.threads,
                       launch.blocks,
                       gpu.cluster_blocks(),
                       launch.warp_size};
    thread.clock.set(id, thread.epoch);
  }
  gpu.self = &gpu.threads[0];
}

u64 steps_at_last_tick;

// A fault, or half a second of processor time in which no thread has let another run.
void on_signal(int signal) {
  if (signal == SIGVTALRM && std::exchange(steps_at_last_tick, scheduler.steps) != scheduler.steps)
    return;
  void* frames[16];
  for (int i = backtrace(frames, 16); i-- > 0;)
    if (gpu.subject.image.holds(u64(frames[i])))
      gpu.self->site = u64(frames[i]) - gpu.subject.image.start;
  if (signal == SIGVTALRM)
    stop_here("endless loop", "loops with no atomic, volatile or barrier in the loop");
  stop_here("crash", text("crashes (%s)", strsignal(signal)));
}

// A timer of the whole process would count, and interrupt, the threads of Python's libraries too.
timer_t timer_of_this_thread() {
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID, event.sigev_signo = SIGVTALRM,
  event._sigev_un._tid = syscall(SYS_gettid);
  timer_t timer;
  timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
  return timer;
}

void watch(bool on) {
  static char stack[1 << 16];
  const stack_t alternate{stack, 0, sizeof stack};
  sigaltstack(&alternate, nullptr);
  steps_at_last_tick = 0;
  static const timer_t timer = timer_of_this_thread();
  const timespec period{0, on ? 500'000'000 : 0};
  const itimerspec ticks{period, period};
  timer_settime(timer, 0, &ticks, nullptr);
  struct sigaction action = {};
  action.sa_handler = on ? on_signal : SIG_DFL;
  action.sa_flags = SA_ONSTACK | SA_NODEFER;
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGVTALRM})
    sigaction(signal, &action, nullptr);
}

int find_segments(dl_phdr_info* library, size_t, void* path) {
  if (strcmp(library->dlpi_name, static_cast<char*>(path)) != 0) return 0;
  u64 read_only_end = 0;
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const auto& segment = library->dlpi_phdr[i];
    if (segment.p_type == PT_LOAD)
      gpu.subject.image = {library->dlpi_addr, segment.p_vaddr + segment.p_memsz};
    if (segment.p_type == PT_GNU_RELRO)
      read_only_end = library->dlpi_addr + segment.p_vaddr + segment.p_memsz;
    if (segment.p_type == PT_TLS)
      gpu.subject.shared_variables = {u64(library->dlpi_tls_data), segment.p_memsz};
  }
  gpu.subject.device_variables = {
      read_only_end, gpu.subject.image.start + gpu.subject.image.bytes - read_only_end};
  return 1;
}

}  // namespace

// Loads the subject afresh, with its __device__ variables as they are first. Returns any error.
extern "C" const char* bl_load(char* path) {
  if (gpu.subject.library) dlclose(gpu.subject.library);
  gpu.subject = {dlopen(path, RTLD_NOW)};
  if (!gpu.subject.library) return dlerror();
  gpu.subject.kernel =
      reinterpret_cast<decltype(gpu.subject.kernel)>(dlsym(gpu.subject.library, "bl_check"));
  dlsym(gpu.subject.library, "bl_shared_anchor");  // makes the thread-local segment
  dl_iterate_phdr(find_segments, path);
  ordering_sites.clear();
  return "";
}

// The size and alignment of the State, then the start and size of the __device__ variables.
extern "C" void bl_describe(u64* facts) {
  memcpy(facts, dlsym(gpu.subject.library, "bl_state_layout"), 2 * sizeof(u64));
  facts[2] = gpu.subject.device_variables.start, facts[3] = gpu.subject.device_variables.bytes;
}

// Returns the report of trace.h, or nothing if all was well. `steps` measures the work done.
extern "C" const char* bl_launch(const Launch* launch, u64* steps) {
  static std::vector<char> shared;
  if (u64(launch->blocks) * launch->threads > most_threads)
    return "unmodelled\tthe launch has too many threads\n";
  shared.resize(std::max(shared.size(), size_t((launch->blocks + 1) * shared_stride)));
  gpu.launch = *launch;
  gpu.run = static_cast<const harness::Run*>(launch->run);
  gpu.state = {u64(gpu.run->state), launch->state_bytes};
  gpu.payload = {u64(gpu.run->payload), launch->payload_bytes};
  gpu.progress = {u64(gpu.run->progress), 4ull * most_threads};
  gpu.shared = {(u64(shared.data()) + 1023) / 1024 * 1024, launch->blocks * shared_stride};
  make_threads();
  model = std::make_unique<Model>();
  model->meetings.restart(), trace.restart(), scheduler.restart();
  fibers.restart(gpu.thread_count(), thread_main);
  watch(true);
  scheduler.run_next();
  watch(false);
  *steps = scheduler.steps + std::exchange(Clock::entries_joined, 0) / 1024;
  return trace.report.c_str();
}

// A `site <tab> kind <tab> scope <tab> order` line for each that has run since `bl_load`.
extern "C" const char* bl_ordering_sites() {
  static std::string lines;
  lines.clear();
  for (const auto& [site, description] : ordering_sites)
    lines += text("%llu\t%s\n", site, description.c_str());
  return lines.c_str();
}

}  // namespace bl::host
