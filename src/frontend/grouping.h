// Which members of a ragged batch run together.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/function_ref.h"

namespace matstack::detail {

/// Copies numbers to a batch's GPU, in memory that the pointer owns. For the CPU it gives null.
using Upload = FunctionRef<std::shared_ptr<const std::int64_t>(std::span<const std::int64_t>)>;

/// Numbers that both the host and a batch's device can read. Copies share them.
class Table {
 public:
  Table() = default;
  Table(std::vector<std::int64_t> values, Upload upload);

  [[nodiscard]] const std::vector<std::int64_t>& on_host() const { return *host_; }
  [[nodiscard]] const std::int64_t* on_device() const { return gpu_ ? gpu_.get() : host_->data(); }

 private:
  std::shared_ptr<const std::vector<std::int64_t>> host_;
  std::shared_ptr<const std::int64_t> gpu_;
};

/// A partition of the members. Groups are numbered by their first members, and keep the user's
/// order within them, so that equal partitions have equal tables.
class Grouping {
 public:
  using Key = std::array<std::int64_t, 2>;

  /// Members of one key make a group.
  Grouping(std::int64_t members, FunctionRef<Key(std::int64_t)> key_of, Upload upload);

  [[nodiscard]] std::int64_t members() const { return std::ssize(group_of_); }
  [[nodiscard]] std::int64_t groups() const { return std::ssize(starts_) - 1; }
  /// The members, group by group.
  [[nodiscard]] const Table& order() const { return order_; }
  /// Where a group starts in order().
  [[nodiscard]] std::int64_t start(std::int64_t group) const { return starts_[group]; }
  [[nodiscard]] std::int64_t count(std::int64_t group) const {
    return starts_[group + 1] - starts_[group];
  }
  [[nodiscard]] std::int64_t first_member(std::int64_t group) const {
    return order_.on_host()[starts_[group]];
  }
  [[nodiscard]] std::int64_t group_of(std::int64_t member) const { return group_of_[member]; }
  /// How many of its group come before a member.
  [[nodiscard]] std::int64_t place_of(std::int64_t member) const { return place_of_[member]; }

  [[nodiscard]] bool equals(const Grouping& other) const;

 private:
  std::vector<std::int64_t> group_of_;
  std::vector<std::int64_t> place_of_;
  std::vector<std::int64_t> starts_;
  Table order_;
  /// Groupings that were once found equal share this, so that later calls compare no tables.
  mutable std::atomic<std::uint64_t> identity_;
};

/// The coarsest grouping that keeps apart all that either does. They have as many members.
std::shared_ptr<const Grouping> refine(const std::shared_ptr<const Grouping>& first,
                                       const Grouping& second, Upload upload);

}  // namespace matstack::detail
