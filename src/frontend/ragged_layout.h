// Where the members of a ragged batch lie in its flat array.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/array.h"
#include "core/member_copy.h"
#include "frontend/grouping.h"

namespace matstack::detail {

/// Each member is contiguous and row-major. The members of a group have one shape.
class RaggedLayout {
 public:
  /// A member's shape, padded with ones.
  using Extents = std::array<std::int64_t, 2>;

  /// Each group is a stack, with no gaps between them. There are extents for each group.
  RaggedLayout(std::shared_ptr<const Grouping> grouping, int rank,
               const std::vector<Extents>& extents);
  /// The same, for `members` shapes of `rank` numbers each. Throws ArgumentError for a bad one.
  static RaggedLayout of_shapes(std::span<const std::int64_t> shapes, std::int64_t members,
                                int rank, Upload upload);

  /// The same shapes, one after another in the user's order.
  [[nodiscard]] RaggedLayout packed(Upload upload) const;
  /// The same memory, under a grouping that keeps apart all that this one does.
  [[nodiscard]] RaggedLayout regrouped(const std::shared_ptr<const Grouping>& finer,
                                       Upload upload) const;

  [[nodiscard]] const std::shared_ptr<const Grouping>& grouping() const { return grouping_; }
  [[nodiscard]] std::int64_t members() const { return grouping_->members(); }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] std::int64_t elements() const { return elements_; }
  [[nodiscard]] std::int64_t offset_of(std::int64_t member) const;
  [[nodiscard]] Dims shape_of(std::int64_t member) const {
    return shape_in(grouping_->group_of(member));
  }

  // These are about each member of a group.
  [[nodiscard]] Dims shape_in(std::int64_t group) const;
  [[nodiscard]] std::int64_t size_in(std::int64_t group) const {
    return groups_[group].extents[0] * groups_[group].extents[1];
  }
  /// Whether the group must be gathered to make a stack.
  [[nodiscard]] bool is_scattered(std::int64_t group) const { return groups_[group].is_scattered; }
  /// Of the group's members from `first` on, in contiguous `data`.
  [[nodiscard]] Places places(const Array& data, std::int64_t group, std::int64_t first = 0) const;

 private:
  struct Group {
    Extents extents;
    std::int64_t offset;
    bool is_scattered = false;
  };

  void place(FunctionRef<std::int64_t(std::int64_t)> offset_of_member, Upload upload);

  std::shared_ptr<const Grouping> grouping_;
  int rank_;
  std::vector<Group> groups_;
  /// In the grouping's order. It is set only if a group is scattered.
  Table offsets_;
  std::int64_t elements_ = 0;
};

}  // namespace matstack::detail
