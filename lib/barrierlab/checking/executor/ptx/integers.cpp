// Integer, bit and predicate instructions. The commonest are the interpreter's own operations, and
// each of the rest is a function here.
#include "statement.h"

namespace bl {
namespace {

using i128 = __int128;
using u128 = unsigned __int128;

#define BL_COMPUTE(name) \
  u64 name(const Instruction& i, [[maybe_unused]] u64 a, [[maybe_unused]] u64 b, \
           [[maybe_unused]] u64 c, [[maybe_unused]] u64 d)

i128 exact(Type type, u64 bits) {
  return type.is_signed() ? i128(i64(type.extend(bits))) : i128(type.extend(bits));
}

u64 clamped(Type type, i128 value) {
  const i128 most = low_bits(type.bits - type.is_signed());
  return std::clamp<i128>(value, type.is_signed() ? -most - 1 : 0, most);
}

u64 high_product(Type type, u64 a, u64 b) {
  return u128(exact(type, a)) * u128(exact(type, b)) >> type.bits;
}

u64 reversed(u64 bits, u32 width) {
  u64 result = 0;
  for (u32 bit = 0; bit < width; ++bit) result |= (bits >> bit & 1) << (width - 1 - bit);
  return result;
}

BL_COMPUTE(multiply_add_high) { return high_product(i.type, a, b) + c; }
BL_COMPUTE(add_saturating) { return clamped(i.type, exact(i.type, a) + exact(i.type, b)); }
BL_COMPUTE(subtract_saturating) { return clamped(i.type, exact(i.type, a) - exact(i.type, b)); }
BL_COMPUTE(convert_saturating) { return clamped(i.type, exact(i.source_type, a)); }
BL_COMPUTE(absolute) { return exact(i.type, a) < 0 ? -a : a; }
BL_COMPUTE(negate) { return i.type.extend(-a); }
BL_COMPUTE(invert) { return ~a & low_bits(i.type.bits); }
BL_COMPUTE(is_zero) { return i.type.extend(a) == 0; }
BL_COMPUTE(count_ones) { return __builtin_popcountll(i.type.extend(a)); }
BL_COMPUTE(reverse_bits) { return reversed(a, i.type.bits); }

// PTX leaves division by zero to the machine, and NVIDIA's give all ones.
BL_COMPUTE(divide) {
  return i.type.extend(b) == 0 ? ~0ull : u64(exact(i.type, a) / exact(i.type, b));
}
BL_COMPUTE(remainder_of) {
  return i.type.extend(b) == 0 ? ~0ull : u64(exact(i.type, a) % exact(i.type, b));
}

BL_COMPUTE(reduce_each_element) {
  u64 result = 0;
  for (u32 shift = 0; shift < i.type.width(); shift += i.type.bits) {
    const u64 element = reduce(i.as<Reduction>(), i.type, false, a >> shift, b >> shift);
    if (!i.relu || exact(i.type, element) > 0) result |= (element & low_bits(i.type.bits)) << shift;
  }
  return result;
}

BL_COMPUTE(absolute_difference) {
  const i128 difference = exact(i.type, a) - exact(i.type, b);
  return c + u64(difference < 0 ? -difference : difference);
}

BL_COMPUTE(multiply_add_24) {
  const Type narrow{i.type.kind, 24};
  const u64 product = narrow.extend(a) * narrow.extend(b);
  return (i.mode ? product >> 16 : product) + c;
}

BL_COMPUTE(leading_zeros) {
  const u64 bits = i.type.extend(a);
  return bits == 0 ? i.type.bits : __builtin_clzll(bits) - (64 - i.type.bits);
}

BL_COMPUTE(find_top_bit) {
  const u64 bits = exact(i.type, a) < 0 ? ~i.type.extend(a) : i.type.extend(a);
  if (bits == 0) return none;
  const u32 position = 63 - __builtin_clzll(bits);
  return i.mode ? i.type.bits - 1 - position : position;
}

BL_COMPUTE(find_nth_bit) {
  const i32 offset = c, direction = offset > 0 ? 1 : -1;
  if (offset == 0) return u32(b) < 32 && (a >> u32(b) & 1) ? u32(b) : none;
  i64 left = std::abs(i64(offset));
  for (u32 position = b; position < i.type.bits; position += direction)
    if ((a >> position & 1) && --left == 0) return position;
  return none;
}

BL_COMPUTE(extract_field) {
  const u32 start = b & 0xff, length = c & 0xff, width = i.type.bits;
  if (length == 0) return 0;
  const u32 kept = start >= width ? 0 : std::min(length, width - start);
  const u64 field = kept == 0 ? 0 : a >> start & low_bits(kept);
  const bool negative = i.type.is_signed() && (a >> std::min(start + length - 1, width - 1) & 1);
  return negative ? field | ~low_bits(kept) : field;
}

BL_COMPUTE(insert_field) {
  const u32 start = c & 0xff, length = d & 0xff;
  if (start >= i.type.bits) return b;
  const u64 mask = low_bits(length) << start;
  return (b & ~mask) | (a << start & mask);
}

// `mode` is 1 for .clamp and 0 for .wrap in these.
u32 shift_amount(const Instruction& i, u32 amount) {
  return i.mode ? std::min(amount, 32u) : amount & 31;
}
BL_COMPUTE(funnel_left) { return (b << 32 | u32(a)) << shift_amount(i, c) >> 32; }
BL_COMPUTE(funnel_right) { return u32((b << 32 | u32(a)) >> shift_amount(i, c)); }
BL_COMPUTE(bit_mask) { return u32(low_bits(shift_amount(i, b)) << shift_amount(i, a)); }
BL_COMPUTE(extend_from) {
  const u8 bits = shift_amount(i, b);
  return bits == 0 ? 0 : Type{i.type.kind, bits}.extend(a);
}

BL_COMPUTE(look_up_logic) {
  u64 result = 0;
  for (u32 row = 0; row < 8; ++row)
    if (d >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return i.type.extend(result);
}

BL_COMPUTE(permute_bytes) {
  // The selectors of .f4e, .b4e, .rc8, .ecl, .ecr and .rc16.
  static const u16 selectors[6][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  const u64 bytes = b << 32 | u32(a);
  u32 selector = i.mode ? selectors[i.mode - 1][c & 3] : c, result = 0;
  for (u32 place = 0; place < 32; place += 8, selector >>= 4) {
    u32 byte = bytes >> 8 * (selector & 7) & 0xff;
    if (selector & 8) byte = byte >> 7 ? 0xff : 0;
    result |= byte << place;
  }
  return result;
}

// `count` elements of a, with as many bytes of b from byte `mode` on.
BL_COMPUTE(dot_product) {
  const Type left{i.type.kind, u8(32 / i.count)}, right{i.source_type.kind, 8};
  for (u32 k = 0; k < i.count; ++k)
    c += left.extend(a >> k * left.bits) * right.extend(b >> 8 * (k + i.mode));
  return c;
}

// The sum a + b + c or the difference a - b - c, by `mode`, with its carry or borrow above it.
u128 with_carry(const Instruction& i, u64 a, u64 b, u64 c) {
  const u64 mask = low_bits(i.type.bits);
  const u128 rest = u128(b & mask) + (c & 1);
  return i.mode ? (a & mask) - rest : (a & mask) + rest;
}
BL_COMPUTE(sum_with_carry) { return with_carry(i, a, b, c); }
BL_COMPUTE(carry_out) { return with_carry(i, a, b, c) >> i.type.bits & 1; }

void operands(Statement& s, u32 inputs) {
  s.expect_arguments(inputs + 1), s.output(0);
  for (u32 index = 1; index <= inputs; ++index) s.input(index, s.result.type);
}

void computed(Statement& s, Compute compute, u32 inputs) {
  s.result.op = Op::compute, s.result.compute = compute;
  operands(s, inputs);
}

void built_in(Statement& s, Op op, u32 inputs) { s.result.op = op, operands(s, inputs); }

// Turns the decoded sum of two inputs into one that reads or writes the carry flag.
void use_carry(Statement& s, bool reads, bool writes, bool subtracts) {
  Instruction& result = s.result;
  const Operand flag = s.symbol(carry_flag_name).index;
  result.op = Op::compute, result.mode = subtracts, result.compute = carry_out;
  result.in[2] = reads ? flag : constant_zero;
  if (writes) s.finish_with(Statement::step(Op::move, s.prepare(result)), flag);
  result.compute = sum_with_carry;
}

void decode_sum(Statement& s, bool subtracts) {
  if (s.result.type.elements == 2) return computed(s, reduce_each_element, 2);
  if (s.take(".sat")) return computed(s, subtracts ? subtract_saturating : add_saturating, 2);
  built_in(s, subtracts ? Op::subtract : Op::add, 2);
  const bool reads_carry = s.opcode.size() == 4, writes_carry = s.take(".cc");
  if (reads_carry || writes_carry) use_carry(s, reads_carry, writes_carry, subtracts);
}

void decode_product(Statement& s, u32 inputs) {
  Instruction& result = s.result;
  const u8 part = s.take_one({".lo", ".hi", ".wide"});
  if (part == 1) computed(s, multiply_add_high, inputs);
  else built_in(s, part == 0 ? Op::multiply_add : Op::multiply_add_wide, inputs);
  const bool reads_carry = s.opcode == "madc", writes_carry = s.take(".cc");
  if (!reads_carry && !writes_carry) return;
  Instruction product = result;
  product.in[2] = constant_zero;
  result.in[0] = s.prepare(product), result.in[1] = result.in[2];
  use_carry(s, reads_carry, writes_carry, false);
}

void decode_comparison(Statement& s) {
  static const u8 outcomes[] = {equal, less | greater, less, less | equal, greater, greater | equal,
                                less,  less | equal,   greater, greater | equal};
  const u8 index =
      s.take_one({".eq", ".ne", ".lt", ".le", ".gt", ".ge", ".lo", ".ls", ".hi", ".hs"});
  s.result.op = Op::compare, s.result.mode = outcomes[index];
  if (index >= 6) s.result.type.kind = Type::unsigned_int;
  finish_comparison(s);
}

void decode_select_by_sign(Statement& s) {
  if (s.take_type().is_float()) s.unmodelled_form();
  built_in(s, Op::select, 3);
  Instruction test =
      Statement::step(Op::compare, s.result.in[2], constant_zero, {Type::signed_int, 32});
  test.mode = greater | equal;
  s.result.in[2] = s.prepare(test);
}

struct Simple { Op op; Compute compute; u32 inputs; };

const Simple* simple(std::string_view opcode) {
  static const std::unordered_map<std::string_view, Simple> table = {
      {"and", {Op::bit_and, nullptr, 2}},          {"or", {Op::bit_or, nullptr, 2}},
      {"xor", {Op::bit_xor, nullptr, 2}},          {"shl", {Op::shift_left, nullptr, 2}},
      {"shr", {Op::shift_right, nullptr, 2}},      {"selp", {Op::select, nullptr, 3}},
      {"not", {Op::compute, invert, 1}},           {"cnot", {Op::compute, is_zero, 1}},
      {"abs", {Op::compute, absolute, 1}},         {"neg", {Op::compute, negate, 1}},
      {"div", {Op::compute, divide, 2}},           {"rem", {Op::compute, remainder_of, 2}},
      {"popc", {Op::compute, count_ones, 1}},      {"clz", {Op::compute, leading_zeros, 1}},
      {"brev", {Op::compute, reverse_bits, 1}},    {"sad", {Op::compute, absolute_difference, 3}},
      {"bfe", {Op::compute, extract_field, 3}},    {"bfi", {Op::compute, insert_field, 4}},
      {"fns", {Op::compute, find_nth_bit, 3}},     {"lop3", {Op::compute, look_up_logic, 4}}};
  const auto found = table.find(opcode);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace

// Takes a comparison whose operation and type are decoded, and adds what `set` and `setp` do next.
void finish_comparison(Statement& s) {
  Instruction& result = s.result;
  const int logic = s.take_any({".and", ".or", ".xor"});
  s.expect_arguments(logic < 0 ? 3 : 4);
  s.input(1, result.type), s.input(2, result.type);
  const bool is_pair = s.argument(0).kind == Argument::pair, is_packed = result.type.elements == 2;
  if (s.opcode == "setp" && logic < 0 && !is_pair && !is_packed) return s.output(0);

  Instruction upper = result;
  const Operand shift = s.symbols.constant(result.type.bits);
  Operand truth[2] = {s.prepare(result)};
  if (is_packed) {
    for (u32 k = 0; k < 2; ++k)
      upper.in[k] = s.prepare(Statement::step(Op::shift_right, upper.in[k], shift));
  } else {
    upper = Statement::step(Op::bit_xor, truth[0], constant_one);
  }
  truth[1] = s.prepare(upper);
  if (logic >= 0) {
    const Operand other = s.source(s.argument(3), {Type::predicate, 1});
    for (Operand& each : truth)
      each = s.prepare(Statement::step(Op(u8(Op::bit_and) + logic), each, other));
  }
  const Type written = result.source_type;
  if (s.opcode == "setp") {
    result = Statement::step(Op::move, truth[0]);
    s.output_pair(0);
    result.outputs = 1;
    return s.finish_with(Statement::step(Op::move, truth[1]), result.out[1]);
  }
  u64 yes = is_packed ? 0xffff : low_bits(written.bits);
  if (written.kind == Type::bfloat) yes = 0x3f80;
  if (written.kind == Type::ieee) yes = written.bits == 16 ? 0x3c00 : 0x3f800000;
  const auto scaled = [&](Operand bit, u64 by) {
    return s.prepare(Statement::step(Op::multiply_add, bit, s.symbols.constant(by)));
  };
  result = Statement::step(Op::bit_or, scaled(truth[0], yes),
                           is_packed ? scaled(truth[1], yes << 16) : constant_zero);
  s.output(0);
}

bool decode_integer(Statement& s) {
  Instruction& result = s.result;
  const std::string_view opcode = s.opcode;
  const auto is = [&](Statement::Names names) {
    if (std::find(names.begin(), names.end(), opcode) == names.end()) return false;
    result.type = s.take_type();
    if (result.type.is_float() && opcode != "set" && opcode != "slct") s.unmodelled_form();
    return true;
  };
  if (const Simple* found = simple(opcode)) {
    result.type = s.take_type(), result.compute = found->compute;
    if (result.type.is_float() && opcode != "selp") s.unmodelled_form();
    if (!s.arguments.empty() && s.argument(0).kind == Argument::pair) s.unmodelled_form();
    built_in(s, found->op, found->inputs);
    if (opcode == "selp") result.in[2] = s.source(s.argument(3), {Type::predicate, 1});
  } else if (is({"add", "addc", "sub", "subc"})) {
    decode_sum(s, opcode[0] == 's');
  } else if (is({"mul", "mad", "madc"})) {
    decode_product(s, opcode == "mul" ? 2 : 3);
  } else if (is({"mul24", "mad24"})) {
    result.mode = s.take_one({".lo", ".hi"});
    computed(s, multiply_add_24, opcode == "mul24" ? 2 : 3);
  } else if (is({"min", "max"})) {
    result.mode = u8(opcode == "min" ? Reduction::min : Reduction::max);
    result.relu = s.take(".relu");
    computed(s, reduce_each_element, 2);
  } else if (is({"setp", "set"})) {
    if (opcode == "set") result.source_type = result.type, result.type = s.take_type();
    decode_comparison(s);
  } else if (is({"slct"})) {
    decode_select_by_sign(s);
  } else if (is({"cvt"})) {
    if (s.take(".pack")) s.unmodelled_form();
    result.source_type = s.take_type();
    if (s.take(".sat")) computed(s, convert_saturating, 1);
    else built_in(s, Op::convert, 1);
  } else if (is({"bfind"})) {
    result.mode = s.take(".shiftamt");
    computed(s, find_top_bit, 1);
  } else if (is({"shf"})) {
    result.mode = s.take_one({".wrap", ".clamp"});
    computed(s, s.take_one({".l", ".r"}) ? funnel_right : funnel_left, 3);
  } else if (is({"bmsk", "szext"})) {
    result.mode = s.take_one({".wrap", ".clamp"});
    computed(s, opcode == "bmsk" ? bit_mask : extend_from, 2);
  } else if (is({"prmt"})) {
    result.mode = 1 + s.take_any({".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"});
    computed(s, permute_bytes, 3);
  } else if (is({"dp4a", "dp2a"})) {
    result.source_type = s.take_type(), result.count = opcode == "dp4a" ? 4 : 2;
    if (opcode == "dp2a") result.mode = 2 * s.take_one({".lo", ".hi"});
    computed(s, dot_product, 3);
  } else {
    return false;
  }
  return true;
}

}  // namespace bl
