// The names in scope, and the constants and registers that stand for them.
#pragma once

#include <optional>
#include <unordered_map>

#include "program.h"

namespace bl {

inline std::optional<Type> type_named(std::string_view name) {
  static const std::unordered_map<std::string_view, Type> types = {
      {".b8", {Type::untyped, 8}},          {".b16", {Type::untyped, 16}},
      {".b32", {Type::untyped, 32}},        {".b64", {Type::untyped, 64}},
      {".b128", {Type::untyped, 128}},      {".pred", {Type::predicate, 1}},
      {".u8", {Type::unsigned_int, 8}},     {".u16", {Type::unsigned_int, 16}},
      {".u32", {Type::unsigned_int, 32}},   {".u64", {Type::unsigned_int, 64}},
      {".s8", {Type::signed_int, 8}},       {".s16", {Type::signed_int, 16}},
      {".s32", {Type::signed_int, 32}},     {".s64", {Type::signed_int, 64}},
      {".f16", {Type::ieee, 16}},           {".f16x2", {Type::ieee, 16, 2}},
      {".bf16", {Type::bfloat, 16}},        {".bf16x2", {Type::bfloat, 16, 2}},
      {".f32", {Type::ieee, 32}},           {".f64", {Type::ieee, 64}},
      {".tf32", {Type::tf32, 32}},          {".e4m3x2", {Type::e4m3, 8, 2}},
      {".e5m2x2", {Type::e5m2, 8, 2}},      {".u16x2", {Type::unsigned_int, 16, 2}},
      {".s16x2", {Type::signed_int, 16, 2}}};
  const auto found = types.find(name);
  if (found == types.end()) return {};
  return found->second;
}

struct Symbol {
  enum Kind {
    reg, register_range, in_frame, parameter, global, shared, function, branch_table, unmodelled
  };
  Kind kind;
  u64 index = 0;  // a register, a range's length, an offset, or a place in the module's lists
  u64 bytes = 0;
  Type type = {};
};

class Symbols {
 public:
  explicit Symbols(Module& module) : module_(module), scopes_(1) {}

  u32 registers = 1;  // that the present function has named so far

  void open_scope() { scopes_.emplace_back(); }
  void close_scope() { scopes_.pop_back(); }

  void declare(std::string_view name, const Symbol& symbol) {
    Names& names = scopes_.back();
    (symbol.kind == Symbol::register_range ? names.ranges : names.single)[name] = symbol;
  }

  Symbol new_register(Type type) {
    const Symbol symbol{Symbol::reg, registers, 0, type};
    registers += type.bits == 128 ? 2 : 1;
    return symbol;
  }

  // A register of a range such as %r<100> is made when it is first named.
  const Symbol* find(std::string_view name) {
    const u64 stem = name.find_last_not_of("0123456789") + 1;
    for (auto names = scopes_.rbegin(); names != scopes_.rend(); ++names) {
      if (const auto found = names->single.find(name); found != names->single.end())
        return &found->second;
      if (stem == name.size() || name.size() - stem > 9) continue;
      const auto range = names->ranges.find(name.substr(0, stem));
      if (range == names->ranges.end()) continue;
      if (std::stoull(std::string(name.substr(stem))) < range->second.index)
        return &(names->single[name] = new_register(range->second.type));
    }
    return nullptr;
  }

  Operand constant(u64 value) {
    const auto [entry, is_new] = constants_.emplace(value, 0);
    if (is_new) entry->second = unshared_constant(value);
    return entry->second;
  }

  Operand unshared_constant(u64 value) {
    module_.constants.push_back(value);
    return ~Operand(module_.constants.size() - 1);
  }

 private:
  struct Names { std::unordered_map<std::string_view, Symbol> single, ranges; };

  Module& module_;
  std::vector<Names> scopes_;
  std::unordered_map<u64, Operand> constants_ = {{0, constant_zero}, {1, constant_one}};
};

}  // namespace bl
