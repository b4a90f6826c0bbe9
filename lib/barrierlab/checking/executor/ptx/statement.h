// One instruction as it is written. A decoder takes each modifier that it understands, and any
// that is left over makes the instruction unmodelled.
#pragma once

#include "lexer.h"
#include "symbols.h"

namespace bl {

// Names that no PTX can spell.
constexpr std::string_view carry_flag_name = "carry flag", reserved_shared_name = "reserved memory";

struct Unmodelled { std::string why; };

class Statement {
 public:
  using Names = std::initializer_list<std::string_view>;

  Module& module;
  Symbols& symbols;
  Function& function;
  u32 line;
  std::string_view opcode = {};
  std::vector<std::string_view> modifiers = {};
  std::vector<Argument> arguments = {};
  Instruction result = {};
  std::vector<Instruction> before = {}, after = {};  // those before it ignore its guard
  std::string_view label = {};

  [[noreturn]] void fail(const std::string& why) const {
    throw Refused{text("line %u of the PTX: `%.*s` %s", line, int(opcode.size()), opcode.data(),
                       why.c_str())};
  }

  bool take(std::string_view modifier) {
    const auto found = std::find(modifiers.begin(), modifiers.end(), modifier);
    if (found == modifiers.end()) return false;
    modifiers.erase(found);
    return true;
  }

  // The place among `names` of the first that is there, or -1.
  int take_any(Names names) {
    for (const std::string_view& name : names)
      if (take(name)) return &name - names.begin();
    return -1;
  }

  u8 take_one(Names names) {
    const int index = take_any(names);
    if (index < 0) unmodelled_form();
    return index;
  }

  [[noreturn]] void unmodelled_form() const { throw Unmodelled{"this form of it"}; }

  std::optional<Type> peek_type() const {
    for (const std::string_view modifier : modifiers)
      if (const auto type = type_named(modifier)) return type;
    return {};
  }

  Type take_type(bool may_be_128_bits = false) {
    for (const std::string_view modifier : modifiers) {
      const auto type = type_named(modifier);
      if (!type) continue;
      if (type->bits == 128 && !may_be_128_bits) unmodelled_form();
      const bool takes_pairs = opcode == "add" || opcode == "min" || opcode == "max";
      if (type->elements == 2 && !type->is_float() && !takes_pairs) unmodelled_form();
      take(modifier);
      return *type;
    }
    if (modifiers.empty()) fail("has no type");
    throw Unmodelled{"its type"};
  }

  void expect_arguments(u32 least, u32 most = 0) const {
    if (arguments.size() < least || arguments.size() > std::max(least, most))
      fail(text("has %zu operands, and takes %u", arguments.size(), least));
  }

  const Argument& argument(u32 index) const {
    if (index >= arguments.size()) fail("has too few operands");
    return arguments[index];
  }

  const Symbol& symbol(std::string_view name) const {
    const Symbol* found = symbols.find(name);
    if (!found) fail("names `" + std::string(name) + "`, which is not declared");
    if (found->kind == Symbol::unmodelled) throw Unmodelled{"`" + std::string(name) + "`"};
    return *found;
  }

  Operand temporary() { return symbols.new_register({}).index; }

  // Adds a step before the instruction, and returns the register that holds its result.
  Operand prepare(Instruction step) {
    step.out[0] = temporary(), step.outputs = 1;
    before.push_back(step);
    return step.out[0];
  }

  static Instruction step(Op op, Operand a, Operand b = constant_zero, Type type = {}) {
    Instruction made = {};
    made.op = op, made.type = type, made.in[0] = a, made.in[1] = b, made.inputs = 2;
    return made;
  }

  void finish_with(Instruction last, Operand destination) {
    last.out[0] = destination, last.outputs = 1;
    after.push_back(last);
  }

  Operand source(const Argument& from, Type type = {}) {
    if (from.kind == Argument::integer || from.kind == Argument::real)
      return symbols.constant(literal_bits(from, type));
    if (from.kind != Argument::name) fail("needs a register or a constant here");
    if (from.symbol.rfind("%reserved_smem_offset_", 0) == 0)
      return reserved_shared_memory(from.symbol);
    if (!symbols.find(from.symbol))
      if (const auto special = special_register(from)) return prepare(*special);
    if (!from.component.empty()) throw Unmodelled{"a part of a register"};
    const Symbol& named = symbol(from.symbol);
    u64 offset = from.value;
    if (!from.items.empty()) offset += from.items[0].value * named.type.bytes();
    Operand operand = base_of(named, offset);
    if (offset != 0 || operand == frame_pointer)
      operand = prepare(step(Op::add, operand, symbols.constant(offset)));
    return from.negated ? prepare(step(Op::bit_xor, operand, constant_one)) : operand;
  }

  Operand destination(const Argument& to) {
    if (to.kind != Argument::name) fail("needs a register to write");
    if (to.symbol == "_") return symbols.new_register({Type::untyped, 128}).index;
    const Symbol& named = symbol(to.symbol);
    if (!to.component.empty()) throw Unmodelled{"a part of a register"};
    if (named.kind != Symbol::reg) fail("needs a register to write");
    return named.index;
  }

  void add_input(Operand operand) {
    if (result.inputs == Instruction::most_inputs) unmodelled_form();
    result.in[result.inputs++] = operand;
  }
  void add_output(Operand operand) {
    if (result.outputs == Instruction::most_outputs) unmodelled_form();
    result.out[result.outputs++] = operand;
  }

  void input(u32 index, Type type = {}) { inputs(index, 1, type); }
  void output(u32 index) { outputs(index, 1); }

  // A 128-bit register is two of 64 bits, side by side.
  Operand upper_half(const Argument& wide) {
    if (wide.kind != Argument::name || symbol(wide.symbol).type.bits != 128)
      fail("needs a .b128 register");
    return destination(wide) + 1;
  }

  void inputs(u32 index, u32 count, Type type) {
    for (const Argument* item : elements(index, count)) {
      add_input(source(*item, type));
      if (type.bits == 128) add_input(upper_half(*item));
    }
  }

  void outputs(u32 index, u32 count, Type type = {}) {
    for (const Argument* item : elements(index, count)) {
      add_output(destination(*item));
      if (type.bits == 128) add_output(upper_half(*item));
    }
  }

  // As in `d|p`. The second is a register that nothing reads if it is left out.
  void output_pair(u32 index) {
    const Argument& both = argument(index);
    if (both.kind != Argument::pair) return output(index), add_output(temporary());
    for (const Argument& item : both.items) add_output(destination(item));
  }

  // Only an instruction's first input has an offset of its own.
  void address(u32 index) {
    const Argument& at = argument(index);
    if (at.kind != Argument::address) fail("needs an address in square brackets");
    if (!at.items.empty()) unmodelled_form();
    u64 offset = at.value;
    Operand base = constant_zero;
    if (!at.symbol.empty()) {
      const Symbol& named = symbol(at.symbol);
      base = base_of(named, offset);
      if (result.inputs == 0 && named.kind == Symbol::in_frame) result.space = Space::local;
      if (result.inputs == 0 && named.kind == Symbol::shared && result.space == Space::generic)
        result.space = Space::shared;
    }
    if (result.inputs == 0) result.offset = offset;
    else if (offset != 0) base = prepare(step(Op::add, base, symbols.constant(offset)));
    add_input(base);
  }

  static u64 literal_bits(const Argument& literal, Type type) {
    const bool is_single = type.bits == 32, is_double = type.kind == Type::ieee && type.bits == 64;
    if (literal.kind == Argument::integer) {
      if (type.kind == Type::predicate) return literal.value != 0;
      if (type.kind == Type::ieee && is_single) return bit_cast<u32>(float(i64(literal.value)));
      return is_double ? bit_cast<u64>(double(i64(literal.value))) : literal.value;
    }
    if (literal.real_bits == 64 && is_single)
      return bit_cast<u32>(float(bit_cast<double>(literal.value)));
    if (literal.real_bits == 32 && is_double)
      return bit_cast<u64>(double(bit_cast<float>(u32(literal.value))));
    return literal.value;
  }

 private:
  std::vector<const Argument*> elements(u32 index, u32 count) const {
    const Argument& whole = argument(index);
    std::vector<const Argument*> items;
    if (whole.kind != Argument::list) items.push_back(&whole);
    else for (const Argument& item : whole.items) items.push_back(&item);
    if (items.size() != count)
      fail(text("has %zu elements where it takes %u", items.size(), count));
    return items;
  }

  Operand base_of(const Symbol& named, u64& offset) {
    switch (named.kind) {
      case Symbol::in_frame: offset += named.index; return frame_pointer;
      case Symbol::parameter: return symbols.constant(region_base(param_region) + named.index);
      case Symbol::global: return symbols.constant(buffer_address(named.index));
      case Symbol::function: return symbols.constant(region_base(code_region) + named.index);
      case Symbol::shared:
        function.shared_variables.push_back(named.index);
        return module.shared_variables[named.index].address;
      case Symbol::reg: return named.index;
      default: fail("needs a register or a variable here");
    }
  }

  // The system keeps a part of each block's shared memory, which cooperative groups use.
  Operand reserved_shared_memory(std::string_view name) {
    u64 offset = name.back() == '1' ? 64 : 0;
    const Symbol& reserved = symbol(reserved_shared_name);
    if (name == "%reserved_smem_offset_end" || name == "%reserved_smem_offset_cap")
      offset = reserved.bytes;
    const Operand start = base_of(reserved, offset);
    return prepare(step(Op::add, start, symbols.constant(offset)));
  }

  std::optional<Instruction> special_register(const Argument& from) const {
    // In the order of `Special`.
    static const std::string_view names[] = {
        "%tid", "%ntid", "%ctaid", "%nctaid", "%clusterid", "%nclusterid", "%cluster_ctaid",
        "%cluster_nctaid", "%cluster_ctarank", "%cluster_nctarank", "%is_explicit_cluster",
        "%laneid", "%warpid", "%nwarpid", "%smid", "%nsmid", "%gridid", "%lanemask_eq",
        "%lanemask_lt", "%lanemask_le", "%lanemask_gt", "%lanemask_ge", "%clock64", "%clock_hi",
        "%globaltimer", "%globaltimer_hi", "%dynamic_smem_size", "%total_smem_size", "%envreg1",
        "%envreg2", "WARP_SZ"};
    std::string_view name = from.symbol;
    if (name == "%clock") name = "%clock64";
    if (name == "%globaltimer_lo") name = "%globaltimer";
    const auto found = std::find(std::begin(names), std::end(names), name);
    if (found == std::end(names)) {
      for (const char* stem : {"%pm", "%envreg", "%aggr_smem", "%current_graph"})
        if (name.rfind(stem, 0) == 0) throw Unmodelled{"`" + std::string(name) + "`"};
      return {};
    }
    Instruction read = {};
    read.op = Op::special, read.mode = found - names;
    if (read.as<Special>() > Special::cluster_nctaid) return read;
    if (from.component != ".x" && from.component != ".y" && from.component != ".z")
      throw Unmodelled{"`" + std::string(name) + "` as a vector"};
    read.offset = from.component[1] - 'x';
    return read;
  }
};

// Each is false if the opcode is not one of its own.
bool decode_integer(Statement& statement);
bool decode_float(Statement& statement);
bool decode_memory(Statement& statement);
bool decode_synchronisation(Statement& statement);
bool decode_control(Statement& statement);

void finish_comparison(Statement& statement);
void allocate_registers(Module& module, Function& function, u32 named_registers);

}  // namespace bl
