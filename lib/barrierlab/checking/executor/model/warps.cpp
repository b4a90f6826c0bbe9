// What the lanes of a warp compute together once they have met. None of it orders memory.
// With warps of 64, masks and ballots have 64 bits, and a shuffle's lane fields have 6.
#include <cmath>

#include "machine.h"

namespace bl {
namespace {

// What a lane gets from one that is not taking part.
constexpr u64 rubbish = 0xa5a5a5a5;

class Lanes {
 public:
  Lanes(Thread* warp, u64 lanes) : warp_(warp), lanes_(lanes), first_(__builtin_ctzll(lanes)) {}

  void exchange() {
    switch (instruction(first_).op) {
      case Op::vote: return vote();
      case Op::shuffle: return shuffle();
      case Op::match: return match();
      case Op::redux: return redux();
      case Op::elect: return each([&](u32 lane) { give(lane, first_, lane == first_); });
      default: break;
    }
    if (lanes_ != low_bits(32))
      stop_here("misuse", "runs a matrix instruction without all 32 lanes of a warp");
    if (instruction(0).op == Op::mma) multiply_matrices();
    else move_matrices();
  }

 private:
  const Instruction& instruction(u32 lane) const { return gpu.code[warp_[lane].site]; }
  u64 operand(u32 lane, u32 index) const {
    return value_of(warp_[lane], instruction(lane).in[index]);
  }
  u64 datum(u32 lane) const { return instruction(lane).type.extend(operand(lane, 1)); }
  u64& result(u32 lane, u32 index) { return warp_[lane].registers[instruction(lane).out[index]]; }
  void give(u32 lane, u64 value, bool flag = false) {
    result(lane, 0) = value, result(lane, 1) = flag;
  }

  template <class Visit> void each(Visit visit) const {
    for (u64 left = lanes_; left != 0; left &= left - 1) visit(u32(__builtin_ctzll(left)));
  }

  void vote() {
    u64 ballot = 0;
    each([&](u32 lane) { ballot |= (operand(lane, 1) & 1) << lane; });
    const u64 answers[] = {ballot == lanes_, ballot != 0, ballot == 0 || ballot == lanes_, ballot};
    each([&](u32 lane) { give(lane, answers[instruction(lane).mode]); });
  }

  void shuffle() {
    u64 values[64];
    each([&](u32 lane) { values[lane] = datum(lane); });
    const i32 field = gpu.request.warp_size - 1;
    each([&](i32 lane) {
      const i32 b = operand(lane, 2) & field, clamp = operand(lane, 3) & field;
      const i32 segment = operand(lane, 3) >> 8 & field;
      const i32 bound = (lane & segment) | (clamp & ~segment);
      const i32 sources[] = {lane - b, lane + b, lane ^ b, (lane & segment) | (b & ~segment)};
      const ShuffleMode mode = instruction(lane).as<ShuffleMode>();
      i32 source = sources[u32(mode)];
      const bool in_range = mode == ShuffleMode::up ? source >= bound : source <= bound;
      if (!in_range) source = lane;
      give(lane, lanes_ >> source & 1 ? values[source] : rubbish, in_range);
    });
  }

  void match() {
    u64 values[64];
    each([&](u32 lane) { values[lane] = datum(lane); });
    each([&](u32 lane) {
      u64 same = 0;
      each([&](u32 other) { same |= u64(values[other] == values[lane]) << other; });
      const bool is_any = instruction(lane).mode;
      give(lane, is_any || same == lanes_ ? same : 0, same == lanes_);
    });
  }

  void redux() {
    const Instruction& operation = instruction(first_);
    u64 total = datum(first_);
    each([&](u32 lane) {
      if (lane != first_)
        total = reduce(operation.as<Reduction>(), operation.type, false, total, datum(lane));
    });
    each([&](u32 lane) { give(lane, total); });
  }

  // m8n8k4 of doubles: a lane has one element of A and of B, and two of C.
  void multiply_matrices() {
    const auto real = [&](u32 lane, u32 index) { return bit_cast<double>(operand(lane, index)); };
    double sums[32][2];
    each([&](u32 lane) {
      for (u32 half = 0; half < 2; ++half) {
        const u32 row = lane / 4, column = lane % 4 * 2 + half;
        double& sum = sums[lane][half] = real(lane, 2 + half);
        for (u32 k = 0; k < 4; ++k)
          sum = std::fma(real(4 * row + k, 0), real(4 * column + k, 1), sum);
      }
    });
    each([&](u32 lane) {
      for (u32 half = 0; half < 2; ++half) result(lane, half) = bit_cast<u64>(sums[lane][half]);
    });
  }

  // Eight lanes give the rows' addresses of each matrix, and each lane has two of its elements.
  void move_matrices() {
    const Instruction& operation = instruction(0);
    const bool writes = operation.op == Op::store_matrix;
    Place rows[32];
    for (u32 lane = 0; lane < 8u * operation.count; ++lane) {
      act_as(warp_[lane]);
      rows[lane] = resolve(operand(lane, 0) + operation.offset, operation.space, 16, 16, writes);
    }
    each([&](u32 lane) {
      act_as(warp_[lane]);
      for (u32 matrix = 0; matrix < operation.count; ++matrix) {
        u64 pair = writes ? operand(lane, 1 + matrix) : 0;
        for (u32 half = 0; half < 2; ++half) {
          u32 row = lane / 4, column = lane % 4 * 2 + half;
          if (operation.transposed) std::swap(row, column);
          const Access access{rows[8 * matrix + row] + 2 * column, 2, writes};
          const u16 element = pair >> 16 * half;
          if (writes) write_bytes(access, &element);
          else check_for_races(access), pair |= access.place.read(2) << 16 * half;
        }
        if (!writes) result(lane, matrix) = pair;
      }
    });
  }

  Thread* warp_;
  u64 lanes_;
  u32 first_;
};

}  // namespace

void exchange_among_lanes(Thread* warp, u64 lanes) { Lanes(warp, lanes).exchange(); }

}  // namespace bl
