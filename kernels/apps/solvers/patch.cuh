// A square field with zeros all round it, and the patch of it that one thread works on.
#pragma once

#include "../../platform/platform.cuh"
#include "../unrolled.cuh"

#define BL_EACH_POINT(i, j) BL_EACH(i, 0, rows) BL_EACH(j, 0, columns)

namespace bl::apps {

// The lib reads this struct from the text. Each pointer is to point (0, 0) of a field.
struct Problem {
  void* state;
  void* input;
  void* output;
  void* residual;
  void* even;  // these two take turns
  void* odd;
  u32 side;
  u32 pitch;
  u32 steps;
};

// Values in registers, with a halo for those of the neighbours. What is never used costs nothing.
template <class T, int rows, int columns> class Patch {
 public:
  BL_DEVICE T& operator()(int i, int j) { return at_[i + 1][j + 1]; }
  BL_DEVICE T operator()(int i, int j) const { return at_[i + 1][j + 1]; }

  // The five-point form of minus the Laplacian. The row above and the row below come last.
  BL_DEVICE T stencil(int i, int j) const {
    const Patch& u = *this;
    return 4 * u(i, j) - (u(i, j - 1) + u(i, j + 1)) - (u(i - 1, j) + u(i + 1, j));
  }

  BL_DEVICE static Patch read(const void* field, u32 corner, int pitch) {
    const T* from = static_cast<const T*>(field) + corner;
    Patch patch;
    BL_EACH(i, -1, rows + 1) {
      const Row row = *reinterpret_cast<const Row*>(from + i * pitch);
      BL_EACH(j, 0, columns) patch(i, j) = row.at[j];
      patch(i, -1) = from[i * pitch - 1], patch(i, columns) = from[i * pitch + columns];
    }
    return patch;
  }

  BL_DEVICE void write(void* field, u32 corner, int pitch) const {
    BL_EACH(i, 0, rows) {
      Row row;
      BL_EACH(j, 0, columns) row.at[j] = (*this)(i, j);
      *reinterpret_cast<Row*>(static_cast<T*>(field) + corner + i * pitch) = row;
    }
  }

  // This plus a multiple of another, halo and all.
  BL_DEVICE Patch plus(T factor, const Patch& other) const {
    Patch sum;
    BL_EACH(i, -1, rows + 1)
    BL_EACH(j, -1, columns + 1) sum(i, j) = fma(factor, other(i, j), (*this)(i, j));
    return sum;
  }

  BL_DEVICE Patch stencil() const {
    Patch result;
    BL_EACH_POINT(i, j) result(i, j) = stencil(i, j);
    return result;
  }

  BL_DEVICE T dot(const Patch& other) const {
    T sums[2] = {};
    BL_EACH_POINT(i, j) sums[i % 2] += (*this)(i, j) * other(i, j);
    return rows > 1 ? sums[0] + sums[1] : sums[0];
  }

 private:
  struct alignas(sizeof(T) * columns < 16 ? sizeof(T) * columns : 16) Row { T at[columns]; };
  T at_[rows + 2][columns + 2] = {};
};

// An explicit step of the heat equation, which is stable up to 1/4.
template <class T> constexpr T diffusion = T(0.2);

}  // namespace bl::apps
