// Moves, branches, calls, and the instructions that end or delay a thread.
#include "statement.h"

namespace bl {
namespace {

u64 pack(const Instruction& instruction, u64 a, u64 b, u64 c, u64 d) {
  const u32 bits = instruction.type.bits / instruction.inputs;
  const u64 parts[] = {a, b, c, d};
  u64 packed = 0;
  for (u32 i = 0; i < instruction.inputs; ++i) packed |= (parts[i] & low_bits(bits)) << i * bits;
  return packed;
}

void decode_move(Statement& s) {
  s.expect_arguments(2);
  const Type type = s.result.type = s.take_type(true);
  const auto parts = [&](u32 index) {
    const u32 count = s.argument(index).kind == Argument::list ? s.argument(index).items.size() : 1;
    if (count != 1 && count != 2 && count != 4) s.fail("packs 2 or 4 elements");
    return count;
  };
  const u32 written = parts(0), read = parts(1);
  if (written > 1 && read > 1) s.unmodelled_form();
  s.outputs(0, written, written == 1 ? type : Type{});
  s.inputs(1, read, read == 1 ? type : Type{});
  if (type.bits == 128) {
    if (s.result.inputs != 2 || s.result.outputs != 2) s.unmodelled_form();
    s.finish_with(Statement::step(Op::move, s.result.in[1]), s.result.out[1]);
    s.result.outputs = 1, s.result.type = {};
  } else if (written > 1) {
    s.result.op = Op::unpack;
  } else if (read > 1) {
    s.result.op = Op::compute, s.result.compute = pack;
  }
}

std::vector<FrameSlice> slices(Statement& s, const Argument& list) {
  std::vector<FrameSlice> found;
  for (const Argument& item : list.items) {
    if (item.kind != Argument::name || s.symbol(item.symbol).kind != Symbol::in_frame)
      throw Unmodelled{"an argument that is not in .param space"};
    found.push_back({s.symbol(item.symbol).index, s.symbol(item.symbol).bytes});
  }
  return found;
}

void decode_call(Statement& s) {
  s.take(".uni");
  Call call;
  u32 next = 0;
  if (s.argument(next).kind == Argument::list) call.results = slices(s, s.argument(next++));
  const Argument& callee = s.argument(next++);
  if (callee.kind != Argument::name) s.fail("needs a function");
  if (next < s.arguments.size() && s.argument(next).kind == Argument::list)
    call.arguments = slices(s, s.argument(next));
  if (const Symbol& named = s.symbol(callee.symbol); named.kind == Symbol::function) {
    s.function.callees.push_back(call.callee = named.index);
  } else {
    s.add_input(s.source(callee));
    s.function.calls_indirectly = true;
  }
  s.result.op = Op::call, s.result.offset = s.module.calls.size();
  s.module.calls.push_back(call);
}

}  // namespace

bool decode_control(Statement& s) {
  Instruction& result = s.result;
  const auto bare = [&](Op op) { s.expect_arguments(0), result.op = op; };
  if (s.opcode == "mov") {
    decode_move(s);
  } else if (s.opcode == "call") {
    decode_call(s);
  } else if (s.opcode == "bra") {
    s.take(".uni"), s.expect_arguments(1);
    if (s.argument(0).kind != Argument::name) s.fail("needs a label");
    result.op = Op::branch, s.label = s.argument(0).symbol;
  } else if (s.opcode == "brx") {
    s.take_one({".idx"}), s.take(".uni"), s.expect_arguments(2), s.input(0);
    const Symbol& table = s.symbol(s.argument(1).symbol);
    if (table.kind != Symbol::branch_table) s.fail("needs a list of .branchtargets");
    result.op = Op::branch_indexed, result.offset = table.index;
  } else if (s.opcode == "ret") {
    s.take(".uni"), bare(Op::ret);
  } else if (s.opcode == "exit") {
    bare(Op::exit);
  } else if (s.opcode == "trap" || s.opcode == "brkpt") {
    bare(Op::trap);
  } else if (s.opcode == "nanosleep") {
    s.take_type(), s.expect_arguments(1), s.input(0);
    result.op = Op::sleep;
  } else if (s.opcode == "griddepcontrol") {
    bare(s.take_one({".wait", ".launch_dependents"}) ? Op::launch_dependents
                                                     : Op::await_prerequisites);
  } else if (s.opcode == "setmaxnreg") {
    // The model has registers without limit, so all that is left of this is the warp barrier.
    s.take_one({".inc", ".dec"}), s.take(".sync"), s.take(".aligned"), s.take_type();
    result.op = Op::elect, s.add_input(s.symbols.constant(~0ull));
    s.add_output(s.temporary()), s.add_output(s.temporary());
  } else {
    return false;
  }
  return true;
}

}  // namespace bl
