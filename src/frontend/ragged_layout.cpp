#include "frontend/ragged_layout.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "matstack/error.h"

namespace matstack::detail {

RaggedLayout::RaggedLayout(std::shared_ptr<const Grouping> grouping, int rank,
                           const std::vector<Extents>& extents)
    : grouping_(std::move(grouping)), rank_(rank) {
  groups_.reserve(extents.size());
  for (const Extents& own : extents) {
    // This throws if a size overflows.
    element_count({own[0], own[1]});
    groups_.push_back({own, 0});
  }
  // A GPU moves four elements at a time where it can, so odd sizes come last, and misalign no
  // other.
  for (const std::int64_t alignment : {4, 2, 1}) {
    for (std::int64_t group = 0; group < grouping_->groups(); ++group) {
      if (std::gcd(size_in(group), 4) != alignment) continue;
      groups_[group].offset = elements_;
      // Each term and each sum is checked to lie far below 2⁶³, so the next cannot overflow.
      elements_ =
          element_count({elements_ + element_count({grouping_->count(group), size_in(group)})});
    }
  }
}

RaggedLayout RaggedLayout::of_shapes(std::span<const std::int64_t> shapes, std::int64_t members,
                                     int rank, Upload upload) {
  const auto extents_of = [&](std::int64_t member) {
    Extents extents{1, 1};
    const auto shape = shapes.subspan(member * rank, rank);
    std::ranges::copy(shape, extents.begin());
    if (extents[0] < 0 || extents[1] < 0) {
      throw ArgumentError("Ragged: member " + std::to_string(member) + " has shape " +
                          to_string(Dims(shape)) + ", expected no negative extent");
    }
    return extents;
  };
  auto grouping = std::make_shared<const Grouping>(members, extents_of, upload);
  std::vector<Extents> extents(grouping->groups());
  for (std::int64_t group = 0; group < grouping->groups(); ++group) {
    extents[group] = extents_of(grouping->first_member(group));
  }
  return {std::move(grouping), rank, extents};
}

RaggedLayout RaggedLayout::packed(Upload upload) const {
  std::vector<std::int64_t> offsets(members());
  for (std::int64_t member = 1; member < members(); ++member) {
    offsets[member] = offsets[member - 1] + size_in(grouping_->group_of(member - 1));
  }
  RaggedLayout result = *this;
  result.place([&](std::int64_t member) { return offsets[member]; }, upload);
  return result;
}

RaggedLayout RaggedLayout::regrouped(const std::shared_ptr<const Grouping>& finer,
                                     Upload upload) const {
  if (grouping_->equals(*finer)) return *this;
  std::vector<Extents> extents(finer->groups());
  for (std::int64_t group = 0; group < finer->groups(); ++group) {
    extents[group] = groups_[grouping_->group_of(finer->first_member(group))].extents;
  }
  RaggedLayout result(finer, rank_, extents);
  result.place([&](std::int64_t member) { return offset_of(member); }, upload);
  return result;
}

std::int64_t RaggedLayout::offset_of(std::int64_t member) const {
  const std::int64_t group = grouping_->group_of(member);
  const std::int64_t place = grouping_->place_of(member);
  if (is_scattered(group)) return offsets_.on_host()[grouping_->start(group) + place];
  return groups_[group].offset + place * size_in(group);
}

Dims RaggedLayout::shape_in(std::int64_t group) const {
  return Dims(std::span<const std::int64_t>(groups_[group].extents).first(rank_));
}

Places RaggedLayout::places(const Array& data, std::int64_t group, std::int64_t first) const {
  if (is_scattered(group)) {
    return {data.data, offsets_.on_device() + grouping_->start(group) + first};
  }
  const std::int64_t offset = groups_[group].offset + first * size_in(group);
  return {static_cast<char*>(data.data) + static_cast<std::size_t>(offset) * size_of(data.dtype)};
}

void RaggedLayout::place(FunctionRef<std::int64_t(std::int64_t)> offset_of_member, Upload upload) {
  std::vector<std::int64_t> offsets(members());
  std::ranges::transform(grouping_->order().on_host(), offsets.begin(), offset_of_member);
  for (std::int64_t group = 0; group < grouping_->groups(); ++group) {
    const auto own = std::span(offsets).subspan(grouping_->start(group), grouping_->count(group));
    const std::int64_t size = size_in(group);
    const auto has_gap = [&](std::int64_t one, std::int64_t next) { return next != one + size; };
    groups_[group].offset = own.front();
    groups_[group].is_scattered = size > 0 && std::ranges::adjacent_find(own, has_gap) != own.end();
  }
  const bool is_needed = std::ranges::any_of(groups_, &Group::is_scattered);
  offsets_ = is_needed ? Table(std::move(offsets), upload) : Table();
}

}  // namespace matstack::detail
