// The instructions that touch only their thread's registers.
#pragma once

#include "../ptx/program.h"

namespace bl {

struct Registers {
  u64* slots;
  const u64* constants_end;

  u64 operator[](Operand operand) const { return (operand < 0 ? constants_end : slots)[operand]; }
  bool skips(const Instruction& instruction) const {
    return instruction.guard != constant_one &&
           (slots[instruction.guard] & 1) == instruction.guard_negated;
  }
};

inline u64 shifted_right(Type type, u64 value, u32 amount) {
  if (type.is_signed()) return i64(type.extend(value)) >> std::min(amount, 63u);
  return amount < 64 ? type.extend(value) >> amount : 0;
}

// An integer of any type as a 64-bit unsigned one that is in the same order.
inline u64 sort_key(Type type, u64 value) {
  return (value << (64 - type.bits)) ^ u64(type.is_signed()) << 63;
}

// Returns false, and does nothing, for any other instruction.
__attribute__((always_inline)) inline bool run_in_registers(const Instruction& instruction,
                                                            Registers registers) {
  const Type type = instruction.type;
  const u64 a = registers[instruction.in[0]], b = registers[instruction.in[1]];
  const auto c = [&] { return registers[instruction.in[2]]; };
  u64 result;
  switch (instruction.op) {
    case Op::move: result = a; break;
    case Op::add: result = a + b; break;
    case Op::subtract: result = a - b; break;
    case Op::multiply_add: result = a * b + c(); break;
    case Op::multiply_add_wide: result = type.extend(a) * type.extend(b) + c(); break;
    case Op::bit_and: result = a & b; break;
    case Op::bit_or: result = a | b; break;
    case Op::bit_xor: result = a ^ b; break;
    case Op::shift_left: result = u32(b) < 64 ? a << u32(b) : 0; break;
    case Op::shift_right: result = shifted_right(type, a, b); break;
    case Op::select: result = c() & 1 ? a : b; break;
    case Op::convert: result = type.extend(instruction.source_type.extend(a)); break;
    case Op::compare: {
      const u64 left = sort_key(type, a), right = sort_key(type, b);
      result = instruction.mode >> (u32(left >= right) + u32(left > right)) & 1;
      break;
    }
    case Op::compute:
      result = instruction.compute(instruction, a, b, c(), registers[instruction.in[3]]);
      break;
    default: return false;
  }
  registers.slots[instruction.out[0]] = result;
  return true;
}

}  // namespace bl
