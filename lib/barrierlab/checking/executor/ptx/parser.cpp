// PTX's directives: a module's variables and functions, their scopes, labels and source lines.
#include <map>

#include "statement.h"

namespace bl {
namespace {

constexpr u64 most_variable_bytes = 1 << 30, most_frame_bytes = 1 << 19,
              most_instructions = 1 << 20;

class Parser {
 public:
  explicit Parser(std::string_view ptx) : lexer_(ptx) {}

  Module parse() {
    lexer_.expect(".version");
    lexer_.expect(Token::number, "a version");
    Variable reserved;
    reserved.name = reserved_shared_name, reserved.bytes = reserved.alignment = 1024;
    symbols_.declare(reserved_shared_name, add_shared(reserved, {}));
    while (lexer_.peek().kind != Token::end) top_level();
    return std::move(module_);
  }

 private:
  // A branch, or an entry of a branch table, whose label may come later.
  struct Jump { std::string_view label; u32 line, from, entry = none; };
  struct Labels {
    std::unordered_map<std::string_view, u32> targets;
    std::vector<Jump> jumps;
  };

  void top_level() {
    if (lexer_.take(".target")) {
      module_.target = lexer_.expect(Token::word, "an architecture");
      while (lexer_.take(",")) lexer_.expect(Token::word, "a target option");
    } else if (lexer_.take(".address_size")) {
      if (lexer_.integer() != 64) lexer_.fail("only 64-bit addresses are modelled");
    } else if (lexer_.take(".section")) {
      while (!lexer_.take("}")) skip("`}`");
    } else if (!debug_directive()) {
      declaration();
    }
  }

  void skip(const char* awaited) {
    if (lexer_.peek().kind == Token::end) lexer_.unexpected(awaited);
    lexer_.next();
  }

  void skip_statement() {
    while (!lexer_.take(";")) skip("`;`");
  }

  bool debug_directive() {
    if (lexer_.take(".pragma")) {
      skip_statement();
    } else if (lexer_.take(".file")) {
      const u32 number = lexer_.integer(none);
      std::string path = unquoted(lexer_.expect(Token::string, "a file's name"));
      if (lexer_.peek().kind == Token::string) path += "/" + unquoted(lexer_.next().spelling);
      module_.files.emplace_back(number, path);
      while (lexer_.take(",")) lexer_.integer();
    } else if (lexer_.take(".loc")) {
      source_line();
    } else {
      return false;
    }
    return true;
  }

  static std::string unquoted(std::string_view quoted) {
    std::string plain;
    for (u64 i = 1; i + 1 < quoted.size(); ++i) {
      const bool escaped = quoted[i] == '\\';
      if (escaped && i + 4 < quoted.size() && isdigit(u8(quoted[i + 1]))) {
        plain += char(strtoul(std::string(quoted.substr(i + 1, 3)).c_str(), nullptr, 8));
        i += 3;
      } else {
        plain += quoted[escaped ? ++i : i];
      }
    }
    return plain;
  }

  using Position = std::tuple<u32, u32, u32>;  // file, line and column
  Position position() {
    const u32 file = lexer_.integer(none), line = lexer_.integer(none);
    return {file, line, lexer_.integer(none)};
  }

  // `inlined_at` names the latest `.loc` at that position, which has its own caller in turn.
  void source_line() {
    const Position here = position();
    u32 caller = none;
    while (lexer_.take(",")) {
      if (lexer_.take("function_name")) {
        lexer_.next();
        if (lexer_.take("+")) lexer_.integer();
        continue;
      }
      lexer_.expect("inlined_at");
      const Position call = position();
      caller = latest_at_.count(call) ? latest_at_[call] : remember(call, none);
    }
    const u32 index = remember(here, caller);
    if (std::get<1>(here) != 0) source_line_ = index;
  }

  u32 remember(const Position& where, u32 caller) {
    module_.source_lines.push_back({std::get<0>(where), std::get<1>(where), caller});
    return latest_at_[where] = module_.source_lines.size() - 1;
  }

  void declaration() {
    const bool is_extern = lexer_.take(".extern");
    while (lexer_.take(".visible") || lexer_.take(".weak") || lexer_.take(".common")) {}
    if (lexer_.take(".entry")) return function(true);
    if (lexer_.take(".func")) return function(false);
    if (lexer_.take(".alias")) {
      const std::string_view alias = lexer_.expect(Token::word, "a name");
      lexer_.expect(",");
      const Symbol* original = symbols_.find(lexer_.expect(Token::word, "a name"));
      if (!original) lexer_.fail("an alias names a function that is not declared");
      symbols_.declare(alias, Symbol(*original));
      return lexer_.expect(";");
    }
    if (!variables(is_extern, nullptr)) lexer_.unexpected("a variable or a function");
  }

  struct Declared {
    Type type;
    std::string_view type_name;
    u64 alignment = 0, vector = 1;
    bool is_opaque = false;
  };

  Declared qualifiers() {
    Declared declared;
    bool is_pointer = false;
    while (lexer_.peek().kind == Token::directive) {
      const std::string_view word = lexer_.next().spelling;
      if (word == ".align") {
        const u64 alignment = lexer_.integer(1 << 16);
        if (__builtin_popcountll(alignment) != 1) lexer_.fail("an alignment is no power of two");
        if (!is_pointer) declared.alignment = alignment;
      } else if (word == ".attribute") {
        while (!lexer_.take(")")) skip("`)`");
      } else if (word == ".v2" || word == ".v4") {
        declared.vector = word[2] - '0';
      } else if (word == ".texref" || word == ".surfref" || word == ".samplerref") {
        declared.is_opaque = true, declared.type_name = word;
      } else if (const auto type = type_named(word)) {
        declared.type = *type, declared.type_name = word;
      } else if (word == ".ptr") {
        is_pointer = true;
      } else if (!is_pointer) {
        lexer_.fail("`" + std::string(word) + "` is no type or qualifier of a variable");
      }
    }
    if (declared.type_name.empty()) lexer_.unexpected("a type");
    return declared;
  }

  Variable variable(const Declared& declared, std::string_view name, Space space) {
    Variable made;
    made.name = name, made.type = declared.type_name.substr(1), made.space = space;
    made.bytes = std::max(declared.type.bytes(), 1u) * declared.vector;
    made.alignment = std::max(declared.alignment, made.bytes);
    while (lexer_.take("[")) {
      made.bytes *= lexer_.peek().spelling == "]" ? 0 : lexer_.integer(most_variable_bytes);
      if (made.bytes > most_variable_bytes) lexer_.fail("a variable is over the limit of 1 GiB");
      lexer_.expect("]");
    }
    return made;
  }

  static void place(Variable& variable, u64& used) {
    variable.offset = round_up(used, variable.alignment);
    used = variable.offset + variable.bytes;
  }

  void place_in_frame(Variable& variable, Function& owner) {
    place(variable, frame_used_);
    owner.frame_bytes = std::max(owner.frame_bytes, frame_used_);
    if (frame_used_ > most_frame_bytes) lexer_.fail("local memory is over the limit of 512 KiB");
  }

  Symbol add_shared(Variable made, Type type) {
    made.address = symbols_.unshared_constant(0);
    module_.shared_variables.push_back(made);
    return {Symbol::shared, module_.shared_variables.size() - 1, made.bytes, type};
  }

  bool variables(bool is_extern, Function* owner) {
    Space space;
    if (lexer_.take(".global")) space = Space::global;
    else if (lexer_.take(".const")) space = Space::constant;
    else if (lexer_.take(".shared")) space = Space::shared;
    else if (owner && (lexer_.take(".local") || lexer_.take(".param"))) space = Space::local;
    else return false;
    const Declared declared = qualifiers();
    do {
      const std::string_view name = lexer_.expect(Token::word, "a variable's name");
      Variable made = variable(declared, name, space);
      made.is_extern = is_extern;
      Symbol symbol{Symbol::global, module_.globals.size(), made.bytes, declared.type};
      if (space == Space::local) {
        place_in_frame(made, *owner);
        symbol.kind = Symbol::in_frame, symbol.index = made.offset;
      } else if (space == Space::shared) {
        symbol = add_shared(made, declared.type);
      } else if (is_extern || declared.is_opaque) {
        symbol.kind = Symbol::unmodelled;
      }
      symbols_.declare(name, symbol);
      if (symbol.kind != Symbol::global) continue;
      if (lexer_.take("=")) initialiser(declared.type, made.initial);
      if (made.bytes == 0) made.bytes = made.initial.size();
      if (made.initial.size() > made.bytes) lexer_.fail("`" + made.name + "` has too many values");
      module_.globals.push_back(std::move(made));
    } while (lexer_.take(","));
    lexer_.expect(";");
    return true;
  }

  void initialiser(Type type, std::vector<u8>& bytes) {
    const Lexer::Nesting nesting(lexer_);
    if (lexer_.take("{")) {
      if (lexer_.take("}")) return;
      do initialiser(type, bytes);
      while (lexer_.take(","));
      return lexer_.expect("}");
    }
    u64 value = initial_value(type);
    for (u32 byte = 0; byte < type.bytes(); ++byte, value >>= 8) bytes.push_back(value);
  }

  u64 initial_value(Type type) {
    const Lexer::Nesting nesting(lexer_);
    if (lexer_.peek().kind != Token::word) {
      const Argument literal = lexer_.argument();
      if (!lexer_.take("(")) return Statement::literal_bits(literal, type);
      // A mask, as in 0xff00(generic(name)), picks one byte of an address.
      const u64 masked = initial_value({}) & literal.value;
      lexer_.expect(")");
      return literal.value == 0 ? 0 : masked >> __builtin_ctzll(literal.value);
    }
    const bool is_generic = lexer_.take("generic");
    if (is_generic) lexer_.expect("(");
    const Symbol* named = symbols_.find(lexer_.expect(Token::word, "a name"));
    if (!named || (named->kind != Symbol::global && named->kind != Symbol::function))
      lexer_.fail("an initial value names no global variable or function of this module");
    if (is_generic) lexer_.expect(")");
    const u64 offset = lexer_.take("+") ? lexer_.integer() : 0;
    if (named->kind == Symbol::function) return region_base(code_region) + named->index;
    return buffer_address(named->index) + offset;
  }

  using Named = std::vector<std::pair<std::string_view, Symbol>>;

  void parameters(Function& owner, std::vector<Variable>& list, Named& names) {
    if (!lexer_.take("(") || lexer_.take(")")) return;
    do {
      const bool in_register = lexer_.take(".reg");
      if (!in_register) lexer_.expect(".param");
      const Declared declared = qualifiers();
      const std::string_view name = lexer_.expect(Token::word, "a parameter's name");
      Variable made = variable(declared, name, Space::param);
      if (owner.is_kernel) place(made, owner.parameter_bytes);
      else place_in_frame(made, owner);
      if (owner.parameter_bytes > 32764) lexer_.fail("parameters are over CUDA's 32,764 bytes");
      Symbol symbol{Symbol::in_frame, made.offset, made.bytes, declared.type};
      if (owner.is_kernel) symbol.kind = Symbol::parameter;
      if (in_register) symbol.kind = Symbol::unmodelled;
      names.emplace_back(name, symbol);
      list.push_back(made);
    } while (lexer_.take(","));
    lexer_.expect(")");
  }

  void extent(u32 (&sizes)[3]) {
    sizes[0] = sizes[1] = sizes[2] = 1;
    u32 dimension = 0;
    do sizes[dimension] = lexer_.integer(1 << 16);
    while (++dimension < 3 && lexer_.take(","));
  }

  void function_directives(Function& made) {
    while (lexer_.peek().kind == Token::directive) {
      if (lexer_.take(".reqntid")) extent(made.required_block);
      else if (lexer_.take(".maxntid")) extent(made.largest_block);
      else if (lexer_.take(".reqnctapercluster")) extent(made.required_cluster);
      else if (lexer_.take(".minnctapersm") || lexer_.take(".maxnctapersm") ||
               lexer_.take(".maxnreg") || lexer_.take(".maxclusterrank") ||
               lexer_.take(".abi_preserve") || lexer_.take(".abi_preserve_control"))
        lexer_.integer();
      else if (!lexer_.take(".explicitcluster") && !lexer_.take(".noreturn") && !debug_directive())
        lexer_.unexpected("a function's body");
    }
  }

  void function(bool is_kernel) {
    Function made;
    Named names;
    made.is_kernel = is_kernel, frame_used_ = 0;
    if (!is_kernel) parameters(made, made.results, names);
    const std::string_view name = lexer_.expect(Token::word, "a function's name");
    made.name = name;
    parameters(made, made.parameters, names);
    function_directives(made);
    const Symbol* earlier = symbols_.find(name);
    if (earlier && earlier->kind != Symbol::function) lexer_.fail(made.name + " is declared twice");
    const u64 index = earlier ? earlier->index : module_.functions.size();
    if (name == "vprintf") made.builtin = Builtin::vprintf;
    if (name == "__assertfail") made.builtin = Builtin::assert_fail;
    if (!earlier) module_.functions.push_back(made);
    symbols_.declare(name, {Symbol::function, index});
    if (lexer_.take(";")) return;
    if (module_.functions[index].is_defined) lexer_.fail(made.name + " is defined twice");
    body(made, names);
    module_.functions[index] = std::move(made);
  }

  void body(Function& made, const Named& names) {
    made.is_defined = true, made.first = module_.code.size();
    symbols_.registers = 1, source_line_ = none;
    symbols_.open_scope();
    for (const auto& [name, symbol] : names) symbols_.declare(name, symbol);
    symbols_.declare(carry_flag_name, symbols_.new_register({}));
    lexer_.expect("{");
    for (const Jump& jump : block(made))
      throw Refused{text("line %u of the PTX: label `%s` is not defined", jump.line,
                         std::string(jump.label).c_str())};
    symbols_.close_scope();
    Instruction last = {};
    last.op = Op::ret;
    emit(last, module_.origins.empty() ? 1 : module_.origins.back().ptx_line);
    made.end = module_.code.size();
    allocate_registers(module_, made, symbols_.registers);
  }

  // Returns the jumps whose labels are not in this block.
  std::vector<Jump> block(Function& owner) {
    const Lexer::Nesting nesting(lexer_);
    const u64 frame_used_outside = frame_used_;
    Labels labels;
    symbols_.open_scope();
    while (!lexer_.take("}")) {
      if (lexer_.take("{")) {
        for (const Jump& jump : block(owner)) labels.jumps.push_back(jump);
      } else if (lexer_.take(".reg")) {
        registers();
      } else if (!lexer_.take(";") && !debug_directive() && !variables(false, &owner)) {
        statement(owner, labels);
      }
    }
    symbols_.close_scope();
    frame_used_ = frame_used_outside;
    std::vector<Jump> outward;
    for (const Jump& jump : labels.jumps) {
      const auto target = labels.targets.find(jump.label);
      if (target == labels.targets.end()) outward.push_back(jump);
      else if (jump.entry == none) module_.code[jump.from].offset = target->second;
      else module_.branch_tables[jump.from][jump.entry] = target->second;
    }
    return outward;
  }

  void registers() {
    const Declared declared = qualifiers();
    do {
      const std::string_view name = lexer_.expect(Token::word, "a register's name");
      if (lexer_.take("<")) {
        symbols_.declare(name, {Symbol::register_range, lexer_.integer(), 0, declared.type});
        lexer_.expect(">");
      } else if (declared.vector > 1) {
        symbols_.declare(name, {Symbol::unmodelled});
      } else {
        symbols_.declare(name, symbols_.new_register(declared.type));
      }
    } while (lexer_.take(","));
    lexer_.expect(";");
  }

  void label(std::string_view name, Labels& labels) {
    if (lexer_.take(".callprototype") || lexer_.take(".calltargets")) return skip_statement();
    if (!lexer_.take(".branchtargets")) {
      if (!labels.targets.emplace(name, module_.code.size()).second)
        lexer_.fail("label `" + std::string(name) + "` is defined twice");
      return;
    }
    const u32 table = module_.branch_tables.size();
    u32 entries = 0;
    do {
      const u32 line = lexer_.peek().line;
      labels.jumps.push_back({lexer_.expect(Token::word, "a label"), line, table, entries++});
    } while (lexer_.take(","));
    lexer_.expect(";");
    module_.branch_tables.emplace_back(entries);
    symbols_.declare(name, {Symbol::branch_table, table});
  }

  void statement(Function& owner, Labels& labels) {
    Statement written{module_, symbols_, owner, lexer_.peek().line};
    Operand guard = constant_one;
    bool guard_negated = false;
    if (lexer_.take("@")) {
      guard_negated = lexer_.take("!");
      const Symbol* named = symbols_.find(lexer_.expect(Token::word, "a predicate"));
      if (!named || named->kind != Symbol::reg) lexer_.fail("a guard is no declared register");
      guard = named->index;
    }
    written.opcode = lexer_.expect(Token::word, "an instruction");
    if (lexer_.take(":")) return label(written.opcode, labels);
    while (lexer_.peek().kind == Token::directive)
      written.modifiers.push_back(lexer_.next().spelling);
    if (lexer_.peek().spelling != ";") {
      do written.arguments.push_back(lexer_.argument());
      while (lexer_.take(","));
    }
    lexer_.expect(";");

    const std::string why_unmodelled = decode(written);
    // A later step must see the guard as it was, even if an earlier one writes that register.
    if (guard != constant_one && !written.after.empty())
      guard = written.prepare(Statement::step(Op::move, guard));
    for (const Instruction& step : written.before) emit(step, written.line);
    if (written.result.op == Op::branch)
      labels.jumps.push_back({written.label, written.line, u32(module_.code.size())});
    written.after.insert(written.after.begin(), written.result);
    for (Instruction& step : written.after) {
      step.guard = guard, step.guard_negated = guard_negated;
      emit(step, written.line, why_unmodelled);
    }
  }

  // Returns what is not modelled, if anything. Only a thread that reaches it is stopped by that.
  static std::string decode(Statement& written) {
    try {
      if (!decode_control(written) && !decode_memory(written) && !decode_float(written) &&
          !decode_integer(written) && !decode_synchronisation(written))
        throw Unmodelled{"the instruction"};
      if (!written.modifiers.empty())
        throw Unmodelled{"its modifier " + std::string(written.modifiers[0])};
      return "";
    } catch (const Unmodelled& unmodelled) {
      written.before.clear(), written.after.clear();
      written.result = {};
      written.result.op = Op::unmodelled;
      return unmodelled.why;
    }
  }

  void emit(const Instruction& instruction, u32 line, const std::string& why_unmodelled = "") {
    if (module_.code.size() == most_instructions)
      lexer_.fail(text("the module is over the limit of %llu instructions", most_instructions));
    module_.code.push_back(instruction);
    module_.origins.push_back({line, source_line_, why_unmodelled});
  }

  Lexer lexer_;
  Module module_;
  Symbols symbols_{module_};
  std::map<Position, u32> latest_at_;
  u32 source_line_ = none;
  u64 frame_used_ = 0;
};

}  // namespace

Module parse_module(std::string_view ptx) { return Parser(ptx).parse(); }

}  // namespace bl
