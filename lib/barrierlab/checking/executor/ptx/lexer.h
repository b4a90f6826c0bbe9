// PTX's tokens, and the operands that are made of them.
#pragma once

#include <cstdlib>

#include "base.h"

namespace bl {

struct Token {
  enum Kind { end, word, directive, number, string, punctuation };
  Kind kind = end;
  std::string_view spelling;
  u32 line = 1;
};

struct Argument {
  enum Kind { name, integer, real, address, list, pair };
  Kind kind = integer;
  std::string_view symbol, component;
  u64 value = 0;  // an integer, an offset from `symbol`, or the bits of a real
  u32 real_bits = 64;
  bool negated = false;
  std::vector<Argument> items;
};

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) { next(); }

  const Token& peek() const { return token_; }

  Token next() {
    const Token taken = token_;
    skip_blanks();
    const u64 start = at_;
    token_.line = line_;
    token_.kind = scan();
    token_.spelling = source_.substr(start, at_ - start);
    return taken;
  }

  bool take(std::string_view spelling) {
    if (token_.spelling != spelling) return false;
    next();
    return true;
  }

  void expect(const char* spelling) {
    if (!take(spelling)) unexpected(text("`%s`", spelling));
  }

  std::string_view expect(Token::Kind kind, const char* what) {
    if (token_.kind != kind) unexpected(what);
    return next().spelling;
  }

  [[noreturn]] void fail(const std::string& why) const {
    throw Refused{text("line %u of the PTX: %s", token_.line, why.c_str())};
  }

  [[noreturn]] void unexpected(const std::string& wanted) const {
    if (token_.kind == Token::end) fail("expected " + wanted + ", but the text ends");
    fail("expected " + wanted + ", found `" + std::string(token_.spelling.substr(0, 40)) + "`");
  }

  u64 integer(u64 most = ~0ull) {
    const u64 value = expression();
    if (value > most) fail(text("%llu is over the limit of %llu", value, most));
    return value;
  }

  Argument argument() {
    const Nesting nesting(*this);
    if (take("[")) return address();
    if (take("{")) return list("}");
    if (token_.spelling == "(" && !isdigit(u8(ahead())) && ahead() != '-') return next(), list(")");
    Argument result;
    result.negated = take("!");
    if (token_.kind != Token::word) return literal(result.negated);
    result.kind = Argument::name;
    result.symbol = next().spelling;
    if (token_.kind == Token::directive) result.component = next().spelling;
    if (take("[")) result.items.push_back(literal(false)), expect("]");
    if (token_.spelling == "+" || token_.spelling == "-") result.value = expression();
    if (!take("|")) return result;
    Argument both;
    both.kind = Argument::pair;
    both.items = {result, argument()};
    return both;
  }

  // Bounds recursion, so that no input can overflow the stack.
  struct Nesting {
    Lexer& lexer;
    explicit Nesting(Lexer& lexer) : lexer(lexer) {
      if (++lexer.depth_ > 200) lexer.fail("brackets are nested over 200 deep");
    }
    ~Nesting() { --lexer.depth_; }
  };

 private:
  char at(u64 index) const { return index < source_.size() ? source_[index] : 0; }
  static bool in_word(char c) { return isalnum(u8(c)) || c == '_' || c == '$'; }

  char ahead() const {
    u64 index = at_;
    while (isspace(u8(at(index)))) ++index;
    return at(index);
  }

  void skip_blanks() {
    for (;;) {
      u64 stop = at_ + 1;
      if (at(at_) == '/' && at(at_ + 1) == '/') {
        stop = std::min(source_.find('\n', at_), source_.size());
      } else if (at(at_) == '/' && at(at_ + 1) == '*') {
        stop = source_.find("*/", at_ + 2);
        if (stop == source_.npos) fail("a comment never ends");
        stop += 2;
      } else if (!isspace(u8(at(at_)))) {
        return;
      }
      for (; at_ < stop; ++at_) line_ += source_[at_] == '\n';
    }
  }

  Token::Kind scan() {
    if (at_ >= source_.size()) return Token::end;
    const char first = source_[at_++];
    if (first == '"') {
      for (; at(at_) != '"'; at_ += at(at_) == '\\' ? 2 : 1)
        if (at_ >= source_.size() || at(at_) == '\n') fail("a string never ends");
      ++at_;
      return Token::string;
    }
    if (isdigit(u8(first))) {
      const bool is_decimal = first != '0' || !isalpha(u8(at(at_)));
      while (in_word(at(at_)) || at(at_) == '.' ||
             (is_decimal && tolower(at(at_ - 1)) == 'e' && (at(at_) == '-' || at(at_) == '+')))
        ++at_;
      return Token::number;
    }
    if (first == '.' && in_word(at(at_))) {
      while (in_word(at(at_)) || (at(at_) == ':' && at(at_ + 1) == ':'))
        at_ += at(at_) == ':' ? 2 : 1;
      return Token::directive;
    }
    if (in_word(first) || (first == '%' && in_word(at(at_)))) {
      while (in_word(at(at_))) ++at_;
      return Token::word;
    }
    if (!ispunct(u8(first))) fail(text("byte %#04x is not PTX", u8(first)));
    if ((first == '<' || first == '>') && at(at_) == first) ++at_;
    return Token::punctuation;
  }

  Argument address() {
    Argument result;
    result.kind = Argument::address;
    if (token_.kind == Token::word) result.symbol = next().spelling;
    if (token_.spelling != "]" && token_.spelling != ",") result.value = expression();
    while (take(",")) result.items.push_back(argument());
    expect("]");
    return result;
  }

  Argument list(const char* closer) {
    Argument result;
    result.kind = Argument::list;
    if (take(closer)) return result;
    do result.items.push_back(argument());
    while (take(","));
    expect(closer);
    return result;
  }

  static bool is_real(std::string_view number) {
    if (number.size() > 1 && number[0] == '0' && isalpha(u8(number[1])))
      return tolower(number[1]) == 'f' || tolower(number[1]) == 'd';
    return number.find_first_of(".eE") != number.npos;
  }

  Argument literal(bool logical_not) {
    Argument result;
    const Lexer before = *this;
    const bool minus = take("-");
    if (token_.kind != Token::number || !is_real(token_.spelling)) {
      *this = before;
      result.value = expression();
      if (logical_not) result.value = !result.value;
      return result;
    }
    const std::string digits(token_.spelling);
    char* stop = nullptr;
    result.kind = Argument::real;
    if (digits[0] == '0' && isalpha(u8(digits[1]))) {
      result.real_bits = tolower(digits[1]) == 'f' ? 32 : 64;
      result.value = strtoull(digits.c_str() + 2, &stop, 16);
      if (digits.size() != 2 + result.real_bits / 4) unexpected("a float's exact bits");
    } else {
      result.value = bit_cast<u64>(strtod(digits.c_str(), &stop));
    }
    if (*stop != 0) unexpected("a number");
    if (minus) result.value ^= 1ull << (result.real_bits - 1);
    next();
    return result;
  }

  u64 primary() {
    const Nesting nesting(*this);
    if (take("-")) return -primary();
    if (take("+")) return primary();
    if (take("~")) return ~primary();
    if (take("(")) {
      const u64 value = expression();
      expect(")");
      return value;
    }
    if (token_.kind != Token::number) unexpected("an operand");
    const std::string digits(token_.spelling);
    const bool is_binary = digits.size() > 2 && digits[0] == '0' && tolower(digits[1]) == 'b';
    char* stop = nullptr;
    const u64 value =
        is_binary ? strtoull(digits.c_str() + 2, &stop, 2) : strtoull(digits.c_str(), &stop, 0);
    if (*stop != 0 && strcmp(stop, "U") != 0) unexpected("an integer");
    next();
    return value;
  }

  int precedence() const {
    static const std::pair<std::string_view, int> table[] = {
        {"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4}, {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6}};
    if (token_.kind != Token::punctuation) return 0;
    for (const auto& [spelling, level] : table)
      if (token_.spelling == spelling) return level;
    return 0;
  }

  u64 expression(int above = 0) {
    u64 value = primary();
    for (int level; (level = precedence()) > above;) {
      const char operation = next().spelling[0];
      const u64 right = expression(level);
      switch (operation) {
        case '|': value |= right; break;
        case '^': value ^= right; break;
        case '&': value &= right; break;
        case '<': value <<= right & 63; break;
        case '>': value = i64(value) >> (right & 63); break;
        case '+': value += right; break;
        case '-': value -= right; break;
        case '*': value *= right; break;
        default:
          if (right == 0) fail("a constant is divided by zero");
          value = i64(right) == -1 ? -value : i64(value) / i64(right);
      }
    }
    return value;
  }

  std::string_view source_;
  u64 at_ = 0;
  u32 line_ = 1, depth_ = 0;
  Token token_;
};

}  // namespace bl
