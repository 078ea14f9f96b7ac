#include "frontend/members.h"

#include "cuda/backend.h"
#include "cuda/members.h"
#include "frontend/copy.h"

namespace matstack::detail {

void copy_members(const Execution& execution, std::span<const MemberCopy> copies) {
  if (!execution.device.is_cuda()) {
    for (const MemberCopy& copy : copies) {
      if (copy.members > 0 && copy.member_size > 0) cpu::copy_members(execution, copy);
    }
  } else if constexpr (kWithCuda) {
    if (!copies.empty()) cuda::copy_members(execution, copies);
  }
}

void for_each_chunk(const Execution& execution, std::int64_t chunks, double total_bytes,
                    std::size_t scratch_bytes,
                    FunctionRef<void(std::int64_t, const Execution&, void*)> task) {
  if (chunks == 0) return;
  if (!execution.device.is_cuda()) {
    Execution alone{execution.device, execution.context};
    alone.context.threads = 1;
    cpu::for_each_chunk(execution, chunks, total_bytes, scratch_bytes,
                        [&](std::int64_t i, void* scratch) { task(i, alone, scratch); });
  } else if constexpr (kWithCuda) {
    cuda::run_side_by_side(execution, chunks, scratch_bytes, task);
  }
}

Array contiguous_form(const Execution& execution, const Array& array,
                      std::optional<Scratch>& holder) {
  if (array.is_contiguous()) return array;
  const Array& copy = holder.emplace(array.dtype, array.shape, execution).array();
  copy_array(array, copy, execution.context);
  return copy;
}

void copy_ragged(const Execution& execution, const Array& from, const RaggedLayout& from_layout,
                 const Array& to, const RaggedLayout& to_layout) {
  if (!to.is_contiguous() && !to.empty()) {
    const Scratch between(to.dtype, to.shape, execution);
    copy_ragged(execution, from, from_layout, between.array(), to_layout);
    return copy_array(between.array(), to, execution.context);
  }
  std::optional<Scratch> holder;
  const Array source = contiguous_form(execution, from, holder);
  const Grouping& grouping = *from_layout.grouping();
  std::vector<MemberCopy> copies;
  copies.reserve(grouping.groups());
  for (std::int64_t group = 0; group < grouping.groups(); ++group) {
    copies.push_back({from_layout.places(source, group), to_layout.places(to, group), to.dtype,
                      grouping.count(group), to_layout.size_in(group)});
  }
  copy_members(execution, copies);
}

}  // namespace matstack::detail
