#include "frontend/grouping.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace matstack::detail {
namespace {

std::atomic<std::uint64_t> next_identity{0};

}  // namespace

Table::Table(std::vector<std::int64_t> values, Upload upload)
    : host_(std::make_shared<const std::vector<std::int64_t>>(std::move(values))),
      gpu_(host_->empty() ? nullptr : upload(*host_)) {}

Grouping::Grouping(std::int64_t members, FunctionRef<Key(std::int64_t)> key_of, Upload upload)
    : group_of_(members), place_of_(members), starts_{0}, identity_(next_identity++) {
  std::map<Key, std::int64_t> numbers;
  for (std::int64_t member = 0; member < members; ++member) {
    const auto [entry, is_new] = numbers.try_emplace(key_of(member), std::ssize(numbers));
    if (is_new) starts_.push_back(0);
    group_of_[member] = entry->second;
    place_of_[member] = starts_[entry->second + 1]++;
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<std::int64_t> order(members);
  for (std::int64_t member = 0; member < members; ++member) {
    order[start(group_of(member)) + place_of(member)] = member;
  }
  order_ = Table(std::move(order), upload);
}

bool Grouping::equals(const Grouping& other) const {
  const std::uint64_t ours = identity_;
  const std::uint64_t theirs = other.identity_;
  if (ours == theirs) return true;
  if (starts_ != other.starts_ || group_of_ != other.group_of_) return false;
  identity_ = other.identity_ = std::min(ours, theirs);
  return true;
}

std::shared_ptr<const Grouping> refine(const std::shared_ptr<const Grouping>& first,
                                       const Grouping& second, Upload upload) {
  if (first->equals(second)) return first;
  const auto key_of = [&](std::int64_t member) {
    return Grouping::Key{first->group_of(member), second.group_of(member)};
  };
  return std::make_shared<const Grouping>(first->members(), key_of, upload);
}

}  // namespace matstack::detail
