#include "toolkit/cpu/blocks.h"

#include <algorithm>

#include "core/dtype.h"
#include "core/visit.h"
#include "kernels/element.h"

namespace matstack::detail::toolkit {
namespace {

/// Calls `take(index in the block, offset in scalars, stride, count)` for each evenly spaced part.
template <class Take>
void for_each_run(const Operand& operand, const Grid& grid, const Block& block, Take take) {
  const std::int64_t down = block.position * operand.row_stride;
  if (!block.across) {
    return take(0, operand.offset(grid, block.line) + down, operand.row_stride, block.count);
  }
  const int inner = grid.rank - 1;
  const std::int64_t extent = grid.extents[inner];
  std::int64_t skipped = block.line % extent;
  std::int64_t start = 0;
  // Runs can be short, so an offset's divisions are done only when the next axis wraps round.
  std::int64_t steps_left = 0;
  for (int done = 0; done < block.count; skipped = 0) {
    if (steps_left-- > 0) {
      start += operand.step(inner - 1);
    } else {
      const std::int64_t line = block.line + done - skipped;
      start = operand.offset(grid, line) + down;
      if (inner > 0)
        steps_left = grid.extents[inner - 1] - 1 - line / extent % grid.extents[inner - 1];
    }
    const auto count =
        static_cast<int>(std::min<std::int64_t>(extent - skipped, block.count - done));
    take(done, start + skipped * operand.step(inner), operand.step(inner), count);
    done += count;
  }
}

}  // namespace

BlockAccess::BlockAccess(const Elements& elements, const Grid& grid, void* scratch, int slot,
                         int capacity)
    : elements_(elements), grid_(grid), buffer_(static_cast<char*>(scratch) + slot * kBlockBytes) {
  if (elements.operand.present()) return;
  detail::visit(elements.dtype, [&]<class T>(std::type_identity<T>) {
    std::fill_n(static_cast<T*>(buffer_), capacity, elements.constant.as<T>());
  });
}

std::optional<StridedLines> BlockAccess::strided_lines(const Block& block) const {
  const Operand& operand = elements_.operand;
  if (!operand.present()) return StridedLines{buffer_, 0, 0};
  if (operand.conjugate || elements_.origin != nullptr) return std::nullopt;
  const int inner = grid_.rank - 1;
  const std::int64_t extent = grid_.extents[inner];
  if (block.across && inner > 0 && block.line % extent + block.count > extent) return std::nullopt;

  const auto bytes = static_cast<std::int64_t>(scalar_size(elements_.dtype));
  const std::int64_t offset =
      operand.offset(grid_, block.line) + block.position * operand.row_stride;
  const char* const first = static_cast<const char*>(operand.data) + offset * bytes;
  // Complex is aligned more strictly than std::complex.
  const int shift = parts_of(elements_.dtype) - 1;
  if ((reinterpret_cast<std::intptr_t>(first) & ((bytes << shift) - 1)) != 0 ||
      ((operand.step(inner) | operand.row_stride) & shift) != 0) {
    return std::nullopt;
  }
  return StridedLines{first, operand.step(inner) >> shift, operand.row_stride >> shift};
}

void* BlockAccess::in_place(const Block& block) const {
  if (!elements_.operand.present()) return buffer_;
  const std::optional<StridedLines> own = strided_lines(block);
  const bool contiguous = own && (block.across ? own->to_next_line : own->to_next_position) == 1;
  return contiguous ? const_cast<void*>(own->first) : nullptr;
}

const void* BlockAccess::load(const Block& block) const {
  const Operand operand = elements_.operand;
  if (elements_.origin != nullptr) {
    auto* const to = static_cast<std::int64_t*>(buffer_);
    const std::int64_t first = elements_.first_position();
    for_each_run(operand, grid_, block, [&](int done, auto offset, auto stride, int count) {
      for (int i = 0; i < count; ++i) to[done + i] = first + offset + i * stride;
    });
    return buffer_;
  }
  detail::visit(elements_.dtype, [&]<class T>(std::type_identity<T>) {
    T* const to = static_cast<T*>(buffer_);
    for_each_run(operand, grid_, block, [&](int done, auto offset, auto stride, int count) {
      constexpr int kLeastToVectorise = 16;
      if (count >= kLeastToVectorise && stride == 0) {
        const T repeated = read_element<T>(operand, offset);
        vectorised([=] { std::fill_n(to + done, count, repeated); });
      } else if (count >= kLeastToVectorise && stride == kParts<T> && !operand.conjugate) {
        std::memcpy(to + done, static_cast<const RealOf<T>*>(operand.data) + offset,
                    count * sizeof(T));
      } else {
        for (int i = 0; i < count; ++i)
          to[done + i] = read_element<T>(operand, offset + i * stride);
      }
    });
  });
  return buffer_;
}

void BlockAccess::store(const Block& block) const {
  const Operand operand = elements_.operand;
  detail::visit(elements_.dtype, [&]<class T>(std::type_identity<T>) {
    const T* const from = static_cast<const T*>(buffer_);
    for_each_run(operand, grid_, block, [&](int done, auto offset, auto stride, int count) {
      for (int i = 0; i < count; ++i) write_element(operand, offset + i * stride, from[done + i]);
    });
  });
}

bool prefers_across(const Elements& elements, const Grid& grid) {
  constexpr std::int64_t kFewestLines = 16;
  return grid.count >= kFewestLines &&
         (elements.operand.rows <= kLongestShortLine || elements.interleaves(grid));
}

}  // namespace matstack::detail::toolkit
