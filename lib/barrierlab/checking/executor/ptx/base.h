// Integers, text and JSON, for the reader of PTX and for the model alike.
#pragma once

#include <algorithm>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace bl {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

constexpr u32 none = ~0u;

// Input that breaks PTX's grammar or one of our stated limits.
struct Refused { std::string message; };

__attribute__((format(printf, 1, 2))) inline std::string text(const char* format, ...) {
  char buffer[1024];
  va_list values;
  va_start(values, format);
  vsnprintf(buffer, sizeof buffer, format, values);
  va_end(values);
  return buffer;
}

inline std::string json_string(std::string_view plain) {
  std::string quoted = "\"";
  for (const char c : plain) {
    if (c == '"' || c == '\\' || u8(c) < ' ') quoted += text("\\u%04x", c);
    else quoted += c;
  }
  return quoted + '"';
}

// Adds an item to the inside of a JSON array.
inline void append_item(std::string& items, const std::string& item) {
  if (!items.empty()) items += ',';
  items += item;
}

inline u64 low_bits(u32 count) { return count >= 64 ? ~0ull : (1ull << count) - 1; }
inline u64 round_up(u64 value, u64 step) { return (value + step - 1) / step * step; }

template <class To, class From> To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace bl
