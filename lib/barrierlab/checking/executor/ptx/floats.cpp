// Floating-point instructions. Those that PTX defines exactly give its bits. An `.approx` one gives
// the host's nearest value, which is within PTX's bounds but may differ from a card's last bits.
#include <cfenv>

#include "float_formats.h"
#include "statement.h"

namespace bl {
namespace {

enum class Arithmetic : u8 { add, sub, mul, fma, div, rcp, sqrt, rsqrt, sin, cos, lg2, ex2, tanh };

template <class T> __attribute__((noipa)) T evaluate(Arithmetic operation, T a, T b, T c) {
  switch (operation) {
    case Arithmetic::add: return a + b;
    case Arithmetic::sub: return a - b;
    case Arithmetic::mul: return a * b;
    case Arithmetic::fma: return std::fma(a, b, c);
    case Arithmetic::div: return a / b;
    case Arithmetic::rcp: return 1 / a;
    case Arithmetic::sqrt: return std::sqrt(a);
    case Arithmetic::rsqrt: return 1 / sqrt(double(a));
    case Arithmetic::sin: return sin(double(a));
    case Arithmetic::cos: return cos(double(a));
    case Arithmetic::lg2: return log2(double(a));
    case Arithmetic::ex2: return exp2(double(a));
    default: return tanh(double(a));
  }
}

template <class T> T evaluate(Arithmetic operation, Rounding rounding, T a, T b, T c) {
  if (rounding == Rounding::nearest_even) return evaluate(operation, a, b, c);
  static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  fesetround(modes[u8(rounding)]);
  const T result = evaluate(operation, a, b, c);
  fesetround(FE_TONEAREST);
  return result;
}

// Applies .ftz, .sat and .relu.
u64 finished(const Instruction& i, const Format& format, u64 bits, bool ftz) {
  if (ftz) bits = format.flushed(bits);
  if (format.is_nan(bits >> format.padding)) return i.saturates ? 0 : bits;
  if ((i.saturates || i.relu) && (bits >> format.padding & format.sign())) return 0;
  return i.saturates ? std::min(bits, format.one()) : bits;
}

u64 arithmetic_element(const Instruction& i, const Format& format, u64 a, u64 b, u64 c) {
  const Arithmetic operation = i.as<Arithmetic>();
  u64 bits;
  if (i.type.bits == 32) {
    const auto single = [](u64 word) { return bit_cast<float>(u32(word)); };
    bits = bit_cast<u32>(evaluate(operation, i.rounding, single(a), single(b), single(c)));
  } else if (i.type.bits == 64) {
    const auto wide = bit_cast<double, u64>;
    bits = bit_cast<u64>(evaluate(operation, i.rounding, wide(a), wide(b), wide(c)));
  } else {
    // An inexact result gets an odd last bit, so that rounding it again is rounding it once.
    const double x = format.decode(a), y = format.decode(b), z = format.decode(c);
    const double below = evaluate(operation, Rounding::down, x, y, z);
    const double above = evaluate(operation, Rounding::up, x, y, z);
    bits = format.encode(bit_cast<u64>(below) & 1 ? below : above, i.rounding);
  }
  if (format.is_nan(bits) && i.type.bits != 64) bits = format.nan();
  return finished(i, format, bits, i.ftz);
}

u64 extreme_element(const Instruction& i, const Format& format, u64 a, u64 b, u64) {
  const u64 sign = i.xor_sign ? (a ^ b) & format.sign() : 0;
  if (i.xor_sign) a = format.magnitude(a), b = format.magnitude(b);
  const bool a_is_nan = format.is_nan(a), b_is_nan = format.is_nan(b);
  if (a_is_nan && b_is_nan && i.type.bits == 64) return format.quiet(b);
  if ((a_is_nan && b_is_nan) || (i.keeps_nan && (a_is_nan || b_is_nan))) return format.nan();
  if (a_is_nan || b_is_nan) return sign | (a_is_nan ? b : a);
  const auto rank = [&](u64 bits) {
    return bits & format.sign() ? ~i64(format.magnitude(bits)) : i64(bits);
  };
  return sign | ((rank(a) < rank(b)) == (i.as<Reduction>() == Reduction::min) ? a : b);
}

// `mode` is 1 for `neg` and 0 for `abs`.
u64 sign_element(const Instruction& i, const Format& format, u64 a, u64, u64) {
  if (format.is_nan(a)) return i.type.bits == 64 ? format.quiet(a) : format.nan();
  return i.mode ? a ^ format.sign() : format.magnitude(a);
}

using Element = u64 (*)(const Instruction&, const Format&, u64, u64, u64);

template <Element element> u64 each_element(const Instruction& i, u64 a, u64 b, u64 c, u64) {
  const Format format(i.type);
  u64 result = 0;
  for (u32 shift = 0; shift < i.type.width(); shift += i.type.bits) {
    const auto part = [&](u64 whole) {
      const u64 bits = whole >> shift & low_bits(i.type.bits);
      return i.ftz ? format.flushed(bits) : bits;
    };
    result |= element(i, format, part(a), part(b), part(c)) << shift;
  }
  return result;
}

u64 copy_sign(const Instruction& i, u64 a, u64 b, u64, u64) {
  const Format format(i.type);
  return (a & format.sign()) | format.magnitude(b);
}

Exact value_of(Type type, u64 bits, bool ftz) {
  if (type.is_signed()) return i64(type.extend(bits));
  if (!type.is_float()) return type.extend(bits);
  const Format format(type);
  return format.decode(ftz ? format.flushed(type.extend(bits)) : type.extend(bits));
}

u64 compare_floats(const Instruction& i, u64 a, u64 b, u64, u64) {
  const Exact x = value_of(i.type, a, i.ftz), y = value_of(i.type, b, i.ftz);
  u8 outcome = unordered;
  if (x < y) outcome = less;
  if (x == y) outcome = equal;
  if (x > y) outcome = greater;
  return (i.mode & outcome) != 0;
}

u64 test_class(const Instruction& i, u64 a, u64, u64, u64) {
  const Format format(i.type);
  const u64 size = format.magnitude(a);
  const bool finite = size < format.infinity(), subnormal = size != 0 && format.flushed(size) == 0;
  const bool answers[] = {finite,           size == format.infinity(), !format.is_nan(a),
                          format.is_nan(a), finite && !subnormal,      subnormal};
  return answers[i.mode];
}

u64 float_to_integer(const Instruction& i, u64 a, u64, u64, u64) {
  const Exact value = Format::integral(value_of(i.source_type, a, i.ftz), i.rounding);
  if (std::isnan(value))
    return i.type.bits == 64 || i.source_type.bits == 64 ? i.type.extend(1ull << (i.type.bits - 1))
                                                         : 0;
  const Exact most = low_bits(i.type.bits - i.type.is_signed());
  const Exact within = std::clamp<Exact>(value, i.type.is_signed() ? -most - 1 : 0, most);
  return i.type.is_signed() ? u64(i64(within)) : u64(within);
}

u64 converted_element(const Instruction& i, u64 source) {
  const Format format(i.type);
  const Type from = i.source_type;
  // bfloat16 is the top of a float, and a card widens it by a shift, NaN or not.
  if (from.kind == Type::bfloat && i.type.bits == 32 && !i.ftz) return source << 16;
  Exact value = value_of(from, source, i.ftz && from.bits == 32);
  if (i.to_integral) value = Format::integral(value, i.rounding);
  u64 bits = format.encode(value, i.rounding, i.finite);
  if (std::isnan(value) && (i.type.bits == 64 || from.bits == 64))
    bits =
        format.converted_nan(Format(from), i.ftz && from.bits == 32 ? Format(from).nan() : source);
  if (std::isnan(value) && i.rounding == Rounding::nearest_away)
    bits = source & ~low_bits(format.padding);
  return finished(i, format, bits, i.ftz && i.type.bits == 32);
}

u64 to_float(const Instruction& i, u64 a, u64 b, u64, u64) {
  if (i.type.elements == 1) return converted_element(i, a);
  if (i.source_type.elements == 2) b = a, a >>= i.source_type.bits;
  return converted_element(i, a) << i.type.bits | converted_element(i, b);
}

void take_float_modifiers(Statement& s) {
  Instruction& result = s.result;
  result.rounding = Rounding(std::max(0, s.take_any({".rn", ".rz", ".rm", ".rp"})));
  result.ftz = s.take(".ftz"), result.saturates = s.take(".sat"), result.relu = s.take(".relu");
}

void float_operands(Statement& s, Compute compute, u32 inputs, Type type) {
  s.result.op = Op::compute, s.result.compute = compute;
  s.expect_arguments(inputs + 1), s.output(0);
  for (u32 index = 1; index <= inputs; ++index) s.input(index, type);
}

void decode_conversion(Statement& s) {
  Instruction& result = s.result;
  const Type to = result.type = s.take_type(), from = result.source_type = s.take_type();
  take_float_modifiers(s);
  if (s.take(".rna")) result.rounding = Rounding::nearest_away;
  if (const int rounding = s.take_any({".rni", ".rzi", ".rmi", ".rpi"}); rounding >= 0)
    result.rounding = Rounding(rounding), result.to_integral = true;
  result.finite = s.take(".satfinite");
  float_operands(s, to.is_float() ? to_float : float_to_integer,
                 to.elements > from.elements ? 2 : 1, from);
}

void decode_float_comparison(Statement& s) {
  Instruction& result = s.result;
  if (s.opcode == "set") result.source_type = s.take_type();
  result.type = s.take_type(), result.ftz = s.take(".ftz");
  // Each name's place is the set of `Outcomes` for which it is true.
  result.mode = s.take_one({"", ".lt", ".eq", ".le", ".gt", ".ne", ".ge", ".num", ".nan", ".ltu",
                            ".equ", ".leu", ".gtu", ".neu", ".geu"});
  result.op = Op::compute, result.compute = compare_floats;
  finish_comparison(s);
}

bool decode_arithmetic(Statement& s) {
  // In the order of `Arithmetic`.
  static const std::pair<std::string_view, u32> inputs[] = {
      {"add", 2}, {"sub", 2}, {"mul", 2}, {"fma", 3}, {"div", 2}, {"rcp", 1}, {"sqrt", 1},
      {"rsqrt", 1}, {"sin", 1}, {"cos", 1}, {"lg2", 1}, {"ex2", 1}, {"tanh", 1}};
  for (const auto& entry : inputs) {
    if (entry.first != (s.opcode == "mad" ? "fma" : s.opcode)) continue;
    s.result.type = s.take_type(), s.result.mode = &entry - inputs;
    take_float_modifiers(s);
    if (s.result.as<Arithmetic>() >= Arithmetic::div) s.take_any({".approx", ".full"});
    float_operands(s, each_element<arithmetic_element>, entry.second, s.result.type);
    return true;
  }
  return false;
}

}  // namespace

bool decode_float(Statement& s) {
  Instruction& result = s.result;
  bool any_is_float = false, last_is_float = false;
  for (const std::string_view modifier : s.modifiers)
    if (const auto type = type_named(modifier)) any_is_float |= last_is_float = type->is_float();
  if (s.opcode == "cvt" && any_is_float) return decode_conversion(s), true;
  if (!last_is_float) return false;
  if (s.opcode == "setp" || s.opcode == "set") {
    decode_float_comparison(s);
  } else if (s.opcode == "min" || s.opcode == "max") {
    if (s.arguments.size() == 4) s.unmodelled_form();
    result.type = s.take_type();
    result.mode = u8(s.opcode == "min" ? Reduction::min : Reduction::max);
    result.ftz = s.take(".ftz"), result.keeps_nan = s.take(".NaN");
    result.xor_sign = s.take(".xorsign") && s.take(".abs");
    float_operands(s, each_element<extreme_element>, 2, result.type);
  } else if (s.opcode == "abs" || s.opcode == "neg") {
    result.type = s.take_type(), result.mode = s.opcode == "neg", result.ftz = s.take(".ftz");
    float_operands(s, each_element<sign_element>, 1, result.type);
  } else if (s.opcode == "copysign") {
    result.type = s.take_type();
    float_operands(s, copy_sign, 2, result.type);
  } else if (s.opcode == "testp") {
    result.type = s.take_type();
    result.mode =
        s.take_one({".finite", ".infinite", ".number", ".notanumber", ".normal", ".subnormal"});
    float_operands(s, test_class, 1, result.type);
  } else {
    return decode_arithmetic(s);
  }
  return true;
}

u64 reduce(Reduction reduction, Type type, bool ftz, u64 old, u64 operand, u64 replacement) {
  if (type.is_float() && reduction <= Reduction::max) {
    Instruction operation = {};
    operation.type = type, operation.ftz = ftz;
    operation.mode = reduction == Reduction::add ? u8(Arithmetic::add) : u8(reduction);
    return reduction == Reduction::add
               ? each_element<arithmetic_element>(operation, old, operand, 0, 0)
               : each_element<extreme_element>(operation, old, operand, 0, 0);
  }
  old = type.extend(old), operand = type.extend(operand);
  const bool is_less = type.is_signed() ? i64(old) < i64(operand) : old < operand;
  switch (reduction) {
    case Reduction::add: return old + operand;
    case Reduction::min: return is_less ? old : operand;
    case Reduction::max: return is_less ? operand : old;
    case Reduction::bit_and: return old & operand;
    case Reduction::bit_or: return old | operand;
    case Reduction::bit_xor: return old ^ operand;
    case Reduction::inc: return is_less ? old + 1 : 0;
    case Reduction::dec: return old == 0 || old > operand ? operand : old - 1;
    case Reduction::exch: return operand;
    default: return old == operand ? replacement : old;
  }
}

}  // namespace bl
