// The model's side of calls.h, and the hooks that the compiler puts before each memory access.
#include "model.h"

namespace bl::host {

// Puts memory right after a volatile access, and enters a volatile write in its word's history.
void settle() {
  const auto [address, latest, bytes, writes] = model->unsettled;
  if (address == 0) return;
  model->unsettled.address = 0;
  u64 written = 0;
  memcpy(&written, reinterpret_cast<void*>(address), bytes);
  memcpy(reinterpret_cast<void*>(address), &latest, bytes);
  if (writes) model->memory.store(address, bytes, Scope::system, Order::relaxed, written);
}

namespace {

void enter(const void* return_address) {
  settle();
  gpu.self->site = u64(return_address) - 1 - gpu.subject.image.start;
}
#define BL_ENTER() enter(__builtin_return_address(0))

// Lets others run, and then makes sure that the address can still be used.
void step(const void* pointer = nullptr) {
  const bool is_witness = pointer && gpu.space(u64(pointer)) == Space::witness;
  scheduler.pause(is_witness ? 1 : scheduler.delay());
  if (pointer) require_reachable(u64(pointer));
}

// Notes a call that orders memory, and weakens it if it is the mutant.
void mutate(const char* kind, Scope& scope, Order& order) {
  if (order == Order::relaxed) return;
  const u64 site = gpu.self->site, *mutated = static_cast<u64*>(gpu.launch.mutated_sites);
  if (!ordering_sites.count(site))
    ordering_sites[site] = text("%s\t%u\t%u", kind, u32(scope), u32(order));
  if (std::count(mutated, mutated + gpu.launch.mutated_site_count, site))
    scope = Scope(gpu.launch.mutant_scope), order = Order(gpu.launch.mutant_order);
}

__attribute__((noinline)) void plain_access(u64 address, u64 bytes, bool writes,
                                            const void* caller) {
  const Space space = gpu.space(address);
  if (space == Space::own || space == Space::witness) return settle();
  enter(caller);
  scheduler.count_plain_access();
  require_reachable(address), require_reachable(address + bytes - 1);
  model->memory.plain({address, u32(bytes), writes});
}

// PTX treats a volatile access as a relaxed one at system scope.
void volatile_access(void* word, u32 bytes, bool writes, const void* caller) {
  if (gpu.space(u64(word)) == Space::own) return settle();
  enter(caller);
  if (bytes > sizeof(u64)) stop_here("unmodelled", "makes a volatile access of more than 64 bits");
  step(word);
  const u64 seen = writes ? 0 : model->memory.load(u64(word), bytes, Scope::system, Order::relaxed);
  u64 latest = 0;
  memcpy(&latest, word, bytes);
  if (!writes) memcpy(word, &seen, bytes);
  model->unsettled = {u64(word), latest, bytes, writes};
}

inline void on_access(void* address, u64 bytes, bool writes, const void* caller) {
  if (!fibers.is_stack(u64(address))) plain_access(u64(address), bytes, writes, caller);
}

}  // namespace

Position position() { return gpu.self->position; }

void* block_shared(const void* key, u64 bytes, u64 alignment) {
  BL_ENTER();
  const auto [entry, is_new] = model->shared_offsets.emplace(
      key, (model->shared_used + alignment - 1) / alignment * alignment);
  const auto address = [&, offset = entry->second](u32 block) {
    return reinterpret_cast<void*>(gpu.shared.start + block * shared_stride + offset);
  };
  if (is_new) {
    model->shared_used = entry->second + bytes;
    if (model->shared_used > shared_stride)
      stop_here("crash", "asks for more shared memory than a card has");
    for (u32 block = 0; block < gpu.launch.blocks; ++block) memset(address(block), 0xa5, bytes);
  }
  return address(gpu.self->block);
}

void* dynamic_shared() { return block_shared(nullptr, gpu.launch.shared_bytes, 128); }

void* peer_pointer(const void* shared, u32 rank) {
  BL_ENTER();
  if (!gpu.shared.holds(u64(shared)))
    stop_here("unmodelled", "maps memory that is not from bl::block_shared");
  if (rank >= gpu.cluster_blocks())
    stop_here("misuse", text("reaches rank %u of a cluster of %u", rank, gpu.cluster_blocks()));
  const u64 block = gpu.self->block - gpu.self->block % gpu.cluster_blocks() + rank;
  return reinterpret_cast<void*>(u64(shared) + (block - gpu.owner(u64(shared))) * shared_stride);
}

u64 load(const void* word, u32 bytes, Scope scope, Order order) {
  BL_ENTER(), mutate("access", scope, order), step(word);
  return model->memory.load(u64(word), bytes, scope, order);
}

void store(void* word, u32 bytes, Scope scope, Order order, u64 value) {
  BL_ENTER(), mutate("access", scope, order), step(word);
  model->memory.store(u64(word), bytes, scope, order, value);
}

u64 atomic(void* word, u32 bytes, Scope scope, Order order, Atomic kind, Change change, u64 operand,
           u64 other) {
  BL_ENTER(), mutate("access", scope, order), step(word);
  return model->memory.atomic(u64(word), bytes, scope, order, kind, change, operand, other);
}

u64 used(u64 exchanged) { return model->memory.pin_exchange(), exchanged; }

void fence(Scope scope, Order order, Reach reach, bool sequentially_consistent) {
  BL_ENTER(), mutate("fence", scope, order), step();
  model->fences.fence(scope, order, reach, sequentially_consistent && order == Order::acq_rel);
}

void fence_async_proxy(bool of_global_memory) {
  Scope scope = Scope::block;
  Order order = Order::release;
  BL_ENTER(), mutate("proxy fence", scope, order), step();
  if (order == Order::relaxed) return;
  note("proxy fence");
  gpu.self->clock.pass_to_async_proxy(of_global_memory);
  gpu.self->next_epoch();
}

u32 barrier(u32 id, u32 threads, bool waits, bool vote) {
  BL_ENTER();
  return model->meetings.barrier(id, threads, waits, vote);
}

u64 meet_lanes(u64 mask, bool orders_memory, u64 value, u64* values) {
  BL_ENTER();
  return model->meetings.meet_lanes(mask, orders_memory, value, values);
}

void cluster_arrive(Order order) {
  Scope scope = Scope::block;  // the instruction has no narrower form to try
  BL_ENTER(), mutate("cluster arrival", scope, order), step();
  model->meetings.cluster_arrive(order);
}

void cluster_wait() { BL_ENTER(), step(), model->meetings.cluster_wait(); }

void mbarrier_init(u64* word, u32 count) {
  BL_ENTER(), step(word), model->mbarriers.init(u64(word), count);
}
void mbarrier_inval(u64* word) { BL_ENTER(), step(word), model->mbarriers.inval(u64(word)); }

void mbarrier_update(u64* word, Scope scope, Order order, u32 arrivals, i32 bytes) {
  BL_ENTER(), mutate("mbarrier arrival", scope, order), step(word);
  model->mbarriers.update(u64(word), scope, order, arrivals, bytes);
}

bool mbarrier_test(u64* word, Scope scope, Order order, u32 parity, bool may_give_up) {
  BL_ENTER(), mutate("mbarrier wait", scope, order), step(word);
  return model->mbarriers.test(u64(word), scope, order, parity, may_give_up);
}

void cp_async(void* to, const void* from, u32 bytes) {
  BL_ENTER(), step(), model->copies.cp_async(u64(to), u64(from), bytes);
}
void cp_async_arrive(u64* word, bool counted) {
  BL_ENTER(), step(word), model->copies.cp_async_arrive(u64(word), counted);
}
void bulk_copy(void* to, const void* from, u32 bytes, u64* word) {
  BL_ENTER(), step(), model->copies.bulk_copy(u64(to), u64(from), bytes, u64(word));
}
void store_async(void* to, u64 value, u32 bytes, u64* word) {
  BL_ENTER(), step(), model->copies.store_async(u64(to), value, bytes, u64(word));
}

u64 clock() {
  BL_ENTER(), scheduler.pause(32);
  return scheduler.now;
}

void sleep(u64 cycles) { BL_ENTER(), scheduler.pause(cycles); }
void note_awaited(u64 value) { gpu.self->awaited = value, gpu.self->said_what_it_awaits = true; }

int print(const char* format, ...) {
  model->printed.assign(format, strcspn(format, "\t\n"));
  return 0;
}

void trap() {
  BL_ENTER(), stop_here("crash", model->printed.empty() ? "traps" : "traps: " + model->printed);
}

#define BL_HOOK(name, handler, bytes, writes)                     \
  extern "C" void __tsan_##name(void* address) {                  \
    handler(address, bytes, writes, __builtin_return_address(0)); \
  }
#define BL_HOOKS(bytes)                                       \
  BL_HOOK(read##bytes, on_access, bytes, false)               \
  BL_HOOK(write##bytes, on_access, bytes, true)               \
  BL_HOOK(volatile_read##bytes, volatile_access, bytes, false) \
  BL_HOOK(volatile_write##bytes, volatile_access, bytes, true)

BL_HOOKS(1)
BL_HOOKS(2) BL_HOOKS(4) BL_HOOKS(8) BL_HOOKS(16)

    extern "C" void __tsan_read_range(void* address, u64 bytes) {
  on_access(address, bytes, false, __builtin_return_address(0));
}
extern "C" void __tsan_write_range(void* address, u64 bytes) {
  on_access(address, bytes, true, __builtin_return_address(0));
}
extern "C" void __tsan_init() {}

}  // namespace bl::host
