// A team of host threads that promises no more than both of the GPU's teams do, so that
// ThreadSanitizer reports what would be a race on either.
#pragma once

#include <cstdint>
#include <cstring>
#include <source_location>
#include <stdexcept>

#include "kernels/element.h"
#include "matstack/detail/team.h"
#include "teams/crew.h"

namespace matstack::test {

using detail::Operand;
using detail::Tile;
using detail::VectorView;

/// Which of the GPU's teams to imitate, where they differ.
enum class Like { warp, block };

class HostTeam {
 public:
  using Place = std::source_location;

  /// A crew holds one team or several, each of `size` adjacent threads, which is a power of two.
  HostTeam(Like like, Crew& crew, int thread, int size, std::int64_t matrix)
      : like_(like), crew_(crew), thread_(thread), size_(size), matrix_(matrix) {}

  [[nodiscard]] Like like() const { return like_; }
  [[nodiscard]] int rank() const { return thread_ % size_; }
  [[nodiscard]] int size() const { return size_; }
  void sync(Place place = Place::current()) const { crew_.sync(thread_, place); }

  [[nodiscard]] bool any_of(bool mask, Place place = Place::current()) const {
    const auto masks = gather(mask, place);
    for (int thread = 0; thread < crew_.size(); ++thread) {
      if (masks[thread] == mask) continue;
      if (like_ == Like::warp) return true;
      throw std::logic_error("A block takes no vote, so its members must hold the same mask.");
    }
    return mask;
  }

  template <class T>
  [[nodiscard]] T from_leader(T value, Place place = Place::current()) const {
    return from_member(value, 0, place);
  }
  template <class T>
  [[nodiscard]] T from_member(T value, int member, Place place = Place::current()) const {
    return gather(value, place)[thread_ - rank() + member];
  }

  /// Each member combines in the order that a warp's shuffles would give it.
  template <class T, class Combine>
  [[nodiscard]] T reduce(T value, Combine combine, Place place = Place::current()) const {
    auto values = gather(value, place);
    for (int distance = size_ / 2; distance > 0; distance /= 2) {
      const auto before = values;
      for (int i = 0; i < crew_.size(); ++i) values[i] = combine(before[i], before[i ^ distance]);
    }
    return values[thread_];
  }

  template <class T>
  void load(Tile<T> tile, const Operand& from) const {
    share(tile,
          [&](int i, int j) { tile(i, j) = detail::read_element<T>(from, offset(from, i, j)); });
  }
  void loaded(Place place = Place::current()) const { sync(place); }

  template <class T>
  void store(const Operand& to, Tile<T> tile) const {
    store_each(to, tile, tile);
  }
  template <class T>
  void store_upper(const Operand& to, Tile<T> tile) const {
    store_each(to, tile, [&](int i, int j) { return i > j ? detail::constant<T>(0) : tile(i, j); });
  }
  template <class T>
  void store_value(const Operand& to, T value) const {
    if (rank() == 0) detail::write_element(to, offset(to, 0, 0), value);
  }

  template <class V>
  void load_indices(VectorView<V> indices, const Operand& from) const {
    share(indices.as_column(), [&](int i, int j) {
      indices[i] = static_cast<V>(detail::read_element<std::int32_t>(from, offset(from, i, j)));
    });
  }
  template <class V>
  void store_indices(const Operand& to, VectorView<V> indices) const {
    share(indices.as_column(), [&](int i, int j) {
      detail::write_element(to, offset(to, i, j), static_cast<std::int32_t>(indices[i]));
    });
  }
  template <class V>
  void store_index(const Operand& to, V index) const {
    if (to.present()) store_value(to, static_cast<std::int32_t>(index));
  }

  /// Calls `body(i, j)` for this member's share of the elements, and waits for nobody.
  template <class T, class Body>
  void share(Tile<T> tile, Body body) const {
    for (int k = rank(); k < tile.rows * tile.cols; k += size_) body(k / tile.cols, k % tile.cols);
  }

 private:
  template <class T>
  [[nodiscard]] std::array<T, Crew::kMostThreads> gather(T value, Place place) const {
    static_assert(sizeof(T) <= sizeof(Crew::Message));
    Crew::Message message{};
    std::memcpy(message.data(), &value, sizeof(T));
    const Crew::Messages messages = crew_.exchange(thread_, message, place);
    std::array<T, Crew::kMostThreads> values{};
    for (int i = 0; i < crew_.size(); ++i) {
      std::memcpy(static_cast<void*>(&values[i]), messages[i].data(), sizeof(T));
    }
    return values;
  }

  template <class T, class Value>
  void store_each(const Operand& to, Tile<T> shape, Value value) const {
    sync();
    share(shape, [&](int i, int j) { detail::write_element(to, offset(to, i, j), value(i, j)); });
    sync();
  }

  [[nodiscard]] std::int64_t offset(const Operand& operand, int i, int j) const {
    return operand.offset(detail::Grid{}, matrix_) + detail::element_offset(operand, i, j);
  }

  Like like_;
  Crew& crew_;
  int thread_;
  int size_;
  std::int64_t matrix_;
};

/// A block shares out a tile's elements, where a warp shares out its rows.
template <class T, class Body>
void for_each(const HostTeam& team, Tile<T> tile, Body body) {
  if (team.like() == Like::warp) return detail::for_each<HostTeam, T, Body>(team, tile, body);
  team.sync();
  team.share(tile, body);
  team.sync();
}

}  // namespace matstack::test
