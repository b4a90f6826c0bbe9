// A kernel's parameters as a table, from which bl.Kernel checks a launch.
#pragma once

#include "../platform/types.cuh"
#include "state_of.cuh"

namespace bl::signature {

// The lib reads this struct from the text.
struct Parameter {
  u64 kind;       // NumPy's letter for a number or a pointer's target, else V; s for a state
  u64 bytes;      // of that number, target or state; 0 for void
  u64 by_address;
  u64 alignment;
  u64 max_blocks;
  u64 whole_warps;
};

template <class T> constexpr char kind = 'V';
template <class T> constexpr char kind<const T> = kind<T>;
template <class T> constexpr char kind<volatile T> = kind<T>;
template <class T> constexpr char kind<const volatile T> = kind<T>;
#define BL_KIND(letter, ...) template <> constexpr char kind<__VA_ARGS__> = letter
#define BL_INTEGER(T) BL_KIND('i', signed T); BL_KIND('u', unsigned T)
BL_KIND('b', bool); BL_KIND('f', float); BL_KIND('f', double);
BL_INTEGER(char); BL_INTEGER(short); BL_INTEGER(int); BL_INTEGER(long); BL_INTEGER(long long);
#undef BL_KIND
#undef BL_INTEGER

template <class T> constexpr Parameter described = {kind<T>, sizeof(T), false, 1, ~0ull};
template <class T>
constexpr Parameter described<T*> = {kind<T>, sizeof(T), true, alignof(T), ~0ull};
template <> constexpr Parameter described<void*> = {'V', 0, true, 1, ~0ull};
template <> constexpr Parameter described<const void*> = described<void*>;
template <class B>
constexpr Parameter described<StateOf<B>> = {'s',
                                             sizeof(typename B::State),
                                             true,
                                             alignof(typename B::State),
                                             max_blocks_of<B>,
                                             needs_whole_warps<B>};

template <class Kernel> struct Table;
template <class... Parameters> struct Table<void(Parameters...)> {
  u64 count = sizeof...(Parameters);
  Parameter at[sizeof...(Parameters) + 1] = {described<Parameters>...};
};

}  // namespace bl::signature
