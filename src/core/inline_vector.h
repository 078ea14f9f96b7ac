// A vector whose first few elements cost no allocation.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace matstack::detail {

/// Up to `Inline` elements lie in the object itself. Any more move them all to the heap.
template <class T, std::size_t Inline>
class InlineVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // A defaulted constructor would not compile, because the union leaves its elements unmade.
  InlineVector() {}
  InlineVector(const InlineVector&) = delete;
  InlineVector& operator=(const InlineVector&) = delete;

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (size_ < Inline)
      return *std::construct_at(data_ + size_++, std::forward<Arguments>(arguments)...);
    if (size_ == Inline) spilled_.assign(begin(), end());
    spilled_.emplace_back(std::forward<Arguments>(arguments)...);
    data_ = spilled_.data();
    return data_[size_++];
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }

 private:
  union {
    T inline_[Inline];
  };
  std::vector<T> spilled_;
  T* data_ = inline_;
  std::size_t size_ = 0;
};

}  // namespace matstack::detail
