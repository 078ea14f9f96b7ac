// Plain arithmetic for making inputs and checking results, independent of every contender.
#pragma once

#include <algorithm>
#include <complex>
#include <numeric>
#include <random>
#include <vector>

#include "operands.h"

namespace bench {

/// Column-major.
class Dense {
 public:
  using Element = std::complex<double>;

  template <class T>
  Dense(const T* data, int rows, int cols)
      : rows_(rows), cols_(cols), elements_(data, data + rows * cols) {}

  static Dense gaussian(int rows, int cols, bool complex, std::mt19937& random) {
    const auto count = static_cast<std::size_t>(rows) * cols;
    if (complex) return {bench::gaussian<Element>(count, random).data(), rows, cols};
    return {bench::gaussian<double>(count, random).data(), rows, cols};
  }
  static Dense identity(int n, double scale) {
    return {n, n, [&](int i, int j) { return i == j ? scale : 0; }};
  }
  static Dense permutation(int n, std::mt19937& random) {
    std::vector<int> order(n);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    return {n, n, [&](int i, int j) { return order[i] == j ? 1 : 0; }};
  }

  Dense operator+(const Dense& other) const {
    return {rows_, cols_, [&](int i, int j) { return at(i, j) + other.at(i, j); }};
  }
  Dense operator*(const Dense& other) const {
    const auto dot = [&](int i, int j) {
      Element sum = 0;
      for (int k = 0; k < cols_; ++k) sum += at(i, k) * other.at(k, j);
      return sum;
    };
    return {rows_, other.cols_, dot};
  }
  [[nodiscard]] Dense adjoint() const {
    return {cols_, rows_, [&](int i, int j) { return std::conj(at(j, i)); }};
  }
  [[nodiscard]] Dense upper_triangle() const {
    return {rows_, cols_, [&](int i, int j) { return i <= j ? at(i, j) : 0; }};
  }
  [[nodiscard]] Dense as_diagonal() const {
    return {rows_, rows_, [&](int i, int j) { return i == j ? at(i, 0) : 0; }};
  }

  /// Relative, in the Frobenius norm.
  [[nodiscard]] double distance_from(const Dense& wanted) const {
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < elements_.size(); ++i) {
      error += std::norm(elements_[i] - wanted.elements_[i]);
      size += std::norm(wanted.elements_[i]);
    }
    return std::sqrt(error / size);
  }

  template <class T>
  void append_to(std::vector<T>& stack) const {
    for (const Element& element : elements_) {
      if constexpr (std::is_floating_point_v<T>) {
        stack.push_back(static_cast<T>(element.real()));
      } else {
        stack.push_back(static_cast<T>(element));
      }
    }
  }

 private:
  template <class Value>
  Dense(int rows, int cols, Value value) : rows_(rows), cols_(cols) {
    for (int j = 0; j < cols; ++j) {
      for (int i = 0; i < rows; ++i) elements_.emplace_back(value(i, j));
    }
  }

  [[nodiscard]] Element at(int i, int j) const { return elements_[j * rows_ + i]; }

  int rows_;
  int cols_;
  std::vector<Element> elements_;
};

}  // namespace bench
