// Runs one thread until it must let others run.
#include "machine.h"

namespace bl {
namespace {

// A spin on a weak variable must let the writer run, or its race would never show.
constexpr u64 most_steps_in_a_row = 1 << 14;

// A loop on the clock takes ever longer steps, so that a long pause costs little.
void read_clock(const Instruction& instruction) {
  Thread& self = *gpu.self;
  set_output(instruction, 0, read_special(instruction));
  pass_time(32ull << std::min(self.clock_reads++, 19u));
}

void unpack(const Instruction& instruction) {
  const u32 bits = instruction.type.bits / instruction.outputs;
  const u64 whole = input(instruction, 0);
  for (u32 i = 0; i < instruction.outputs; ++i)
    set_output(instruction, i, whole >> i * bits & low_bits(bits));
}

void execute(const Instruction& instruction) {
  Thread& self = *gpu.self;
  if (instruction.order != Order::weak) gpu.orderings_run[self.site] = true;
  switch (instruction.op) {
    case Op::load: return load(instruction);
    case Op::store: return store(instruction);
    case Op::atomic: return atomic(instruction);
    case Op::fence: return fence(instruction);
    case Op::proxy_fence: return proxy_fence(instruction);
    case Op::unpack: return unpack(instruction);
    case Op::special:
      if (const Special special = instruction.as<Special>();
          special >= Special::clock && special <= Special::globaltimer_hi)
        return read_clock(instruction);
      return set_output(instruction, 0, read_special(instruction));
    case Op::branch_indexed: {
      const std::vector<u32>& targets = gpu.module->branch_tables[instruction.offset];
      const u32 index = input(instruction, 0);
      if (index >= targets.size()) stop_here("out of bounds", "branches past the end of a table");
      return void(self.next_site = targets[index]);
    }
    case Op::call: return call(instruction);
    case Op::ret: return self.frames.empty() ? leave_barriers() : return_from_call();
    case Op::exit: return leave_barriers();
    case Op::trap: return trap("trap", "traps");
    // PTX allows any time from 0 to twice that asked, and at most a millisecond.
    case Op::sleep:
      return pass_time(1 + random_below(4 * std::min<u32>(input(instruction, 0), 500'000) + 1));
    case Op::to_generic: case Op::is_space: case Op::map_to_rank: case Op::rank_of_address:
      return set_output(instruction, 0, convert_address(instruction));
    case Op::barrier: case Op::warp_sync: case Op::vote: case Op::shuffle: case Op::match:
    case Op::redux: case Op::elect: case Op::mma: case Op::load_matrix: case Op::store_matrix:
      return meet_warp();
    case Op::active_mask: return meet_active_lanes();
    case Op::cluster_arrive: return cluster_arrive(instruction);
    case Op::cluster_wait: return cluster_wait();
    case Op::mbarrier_init: case Op::mbarrier_inval: case Op::mbarrier_arrive:
    case Op::mbarrier_transact: case Op::mbarrier_wait:
      return mbarrier_operation(instruction);
    case Op::cp_async: case Op::cp_async_arrive: case Op::bulk_copy: case Op::store_async:
    case Op::commit_group: case Op::wait_group:
      return copy_operation(instruction);
    case Op::launch_dependents:
      note({"lets the next grid start"}), let_dependents_start(*self.block);
      return pause(step_delay());
    case Op::await_prerequisites: return await_prerequisites();
    default:
      stop_here("unmodelled", gpu.module->origins[self.site].why_unmodelled + " is not modelled");
  }
}

}  // namespace

void interpret(Thread& thread) {
  const Instruction* const code = gpu.code;
  const Instruction* next = code + thread.next_site;
  Registers registers = registers_of(thread);
  u64 steps = 0;
  while (++steps < most_steps_in_a_row) {
    const Instruction& now = *next++;
    if (registers.skips(now) || run_in_registers(now, registers)) continue;
    if (now.op == Op::branch) {
      next = code + now.offset;
      if (next != &now) continue;
      // A compiler makes this of a spin on a variable that is not volatile.
      thread.site = now.offset, thread.status = Thread::stuck, thread.polled = 0;
    } else {
      thread.site = &now - code, thread.next_site = next - code;
      execute(now);
      next = code + thread.next_site, registers.slots = thread.registers;
    }
    if (thread.status != Thread::running) return void(gpu.steps += steps);
  }
  gpu.steps += steps;
  thread.next_site = thread.site = next - code;
  resume(thread, most_steps_in_a_row);
}

}  // namespace bl
