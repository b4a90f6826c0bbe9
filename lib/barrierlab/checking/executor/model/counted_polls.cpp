// Skips most of a loop that only polls one unchanging word and counts, so that a wait which gives
// up after billions of polls can be outlasted.
#include "machine.h"

namespace bl {
namespace {

constexpr u64 longest_loop = 4096;

// Two successive turns of the loop, run side by side on copies of the registers.
class Turns {
 public:
  Turns(const Thread& thread, std::vector<u64> first, std::vector<u64> second)
      : earlier(std::move(first)), later(std::move(second)), thread_(thread) {}

  std::vector<u64> earlier, later;
  u64 alike = for_ever;  // how many turns are sure to take the same path

  // False if the loop does anything but poll, count and compare.
  bool run() {
    u32 site = thread_.site + 1;
    for (u64 steps = 0; steps < longest_loop; ++steps) {
      const Instruction& instruction = gpu.code[site++];
      if (view(earlier).skips(instruction) != view(later).skips(instruction)) return false;
      if (view(earlier).skips(instruction)) continue;
      if (instruction.op == Op::branch) site = instruction.offset;
      else if (!step(instruction)) return false;
      else if (site == thread_.site + 1) return true;
    }
    return false;
  }

 private:
  Registers view(std::vector<u64>& slots) const {
    return {slots.data(), registers_of(thread_).constants_end};
  }

  bool polls_the_same_word(const Instruction& instruction) {
    const Instruction& poll = gpu.code[thread_.site];
    const auto same = [&](u32 index) {
      return view(earlier)[instruction.in[index]] == value_of(thread_, poll.in[index]);
    };
    return instruction.op == poll.op && instruction.mode == poll.mode && instruction.outputs == 1 &&
           instruction.type.bits == poll.type.bits && instruction.offset == poll.offset &&
           same(0) && same(1) && same(2);
  }

  bool step(const Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::sleep || op == Op::fence) return true;
    bool varies = false;
    for (const Operand operand : instruction.in)
      varies |= view(earlier)[operand] != view(later)[operand];
    if (!varies && polls_the_same_word(instruction)) {
      const u64 seen = op == Op::mbarrier_wait ? 0 : thread_.seen;
      const Type type{instruction.type.kind, u8(instruction.type.width())};
      earlier[instruction.out[0]] = later[instruction.out[0]] = type.extend(seen);
      return true;
    }
    if (varies && op == Op::compare) bound_comparison(instruction);
    else if (varies && op == Op::convert) bound_conversion(instruction);
    else if (varies && op != Op::move && op != Op::add && op != Op::subtract) return false;
    return run_in_registers(instruction, view(earlier)) &&
           run_in_registers(instruction, view(later));
  }

  // A value that goes from `before` to `after` in each turn must not pass zero.
  void bound(u64 before, u64 after) {
    const i64 stride = after - before;
    if (stride != 0) alike = std::min(alike, stride > 0 ? ~before / stride : before / -u64(stride));
    if (stride != 0 && before == 0) alike = 0;
  }

  void bound_comparison(const Instruction& instruction) {
    const auto key = [&](std::vector<u64>& slots, u32 index) {
      return sort_key(instruction.type, view(slots)[instruction.in[index]]);
    };
    bound(key(earlier, 0), key(later, 0)), bound(key(earlier, 1), key(later, 1));
    bound(key(earlier, 0) - key(earlier, 1), key(later, 0) - key(later, 1));
  }

  void bound_conversion(const Instruction& instruction) {
    for (const Type type : {instruction.source_type, instruction.type})
      bound(sort_key(type, view(earlier)[instruction.in[0]]),
            sort_key(type, view(later)[instruction.in[0]]));
  }

  const Thread& thread_;
};

}  // namespace

// Called just after a poll. Returns how many it has skipped, or `for_ever`.
u64 skip_counted_polls() {
  Thread& self = *gpu.self;
  const std::vector<u64> now(self.registers, self.registers + function_of(self).registers);
  Turns first(self, now, now);
  if (!first.run()) return 0;
  Turns next(self, now, first.later);
  if (!next.run()) return 0;
  for (u64 slot = 0; slot < now.size(); ++slot)
    if (next.later[slot] - next.earlier[slot] != next.earlier[slot] - now[slot]) return 0;
  if (next.alike == for_ever) return for_ever;
  for (u64 slot = 0; slot < now.size(); ++slot)
    self.registers[slot] += next.alike * (next.earlier[slot] - now[slot]);
  return next.alike;
}

}  // namespace bl
