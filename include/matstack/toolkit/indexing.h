// Moving elements along an axis: by their order, or by an array of indices.
#pragma once

#include "matstack/tensor.h"
#include "matstack/toolkit/number.h"

namespace matstack {

struct SortOptions {
  Context context{};
  int axis = -1;
  bool descending = false;
};

/// Stable, with NaN last in either direction.
Tensor sort(const View& a, const SortOptions& options = {});
/// The int64 positions that `sort` takes its elements from.
Tensor argsort(const View& a, const SortOptions& options = {});

/// Indices are int32 or int64, from 0 to less than the array's extent along `axis`. Checking that
/// waits for the context's stream. They have as many axes as the array, and broadcast with it on
/// the others, or they have one axis, which lies along `axis`.
struct IndexOptions {
  Context context{};
  int axis = -1;
};

/// result[..., i] = a[..., indices[..., i]].
Tensor gather(const View& a, const View& indices, const IndexOptions& options = {});
/// target[..., indices[..., i]] = values[..., i]. Of repeated indices the CPU keeps the last, and a
/// GPU any.
void scatter(const MutableView& target, const View& indices, const ArrayOrNumber& values,
             const IndexOptions& options = {});
/// target[..., indices[..., i]] += values[..., i]. A GPU adds in no fixed order.
void scatter_add(const MutableView& target, const View& indices, const ArrayOrNumber& values,
                 const IndexOptions& options = {});

}  // namespace matstack
