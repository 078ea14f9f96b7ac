#include <string>
#include <utility>

#include "frontend/checks.h"
#include "frontend/members.h"
#include "matstack/error.h"
#include "ops/ragged/access.h"

namespace matstack {

using detail::Array;
using detail::Checks;
using detail::RaggedLayout;
using detail::TensorUpload;

namespace {

void require_numbers(Checks& checks, const char* name, const Array& array) {
  if (array.dtype == DType::boolean) checks.reject_dtype(name, array, "numbers");
  checks.require_addressable(name, array);
}

Ragged copy_of(const std::vector<View>& members, const Context& context) {
  Checks checks("Ragged", context);
  const DType dtype = members.empty() ? DType::float64 : members[0].dtype();
  const int rank = members.empty() ? 2 : members[0].rank();
  std::vector<std::int64_t> shapes;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const std::string name = "member " + std::to_string(i);
    const Array member = Array::of(members[i]);
    require_numbers(checks, name.c_str(), member);
    if (member.dtype != dtype) {
      checks.reject_dtype(name.c_str(), member, to_string(dtype) + " like the first");
    }
    if (rank != 1 && rank != 2) checks.reject_shape(name.c_str(), member, "a matrix or a vector");
    if (member.rank() != rank) {
      checks.reject_shape(name.c_str(), member, "as many axes as the first");
    }
    shapes.insert(shapes.end(), member.shape.begin(), member.shape.end());
  }
  const Device device = checks.execution().device;
  return checks.naming_function([&] {
    const auto layout =
        RaggedLayout::of_shapes(shapes, std::ssize(members), rank, TensorUpload{device, context});
    Ragged batch =
        detail::RaggedAccess::make({dtype, {layout.elements()}, device, context}, layout);
    for (std::int64_t i = 0; i < batch.size(); ++i) {
      void* const place = const_cast<void*>(batch[i].raw_data());
      copy(members[i], {place, dtype, members[i].shape(), device}, context);
    }
    return batch;
  });
}

std::vector<std::int64_t> extents_in(const View& shapes, const Context& context) {
  const Tensor host(shapes, Device::cpu(), context);
  if (shapes.dtype() == DType::int64) return host.to_vector<std::int64_t>();
  return {host.data<std::int32_t>(), host.data<std::int32_t>() + host.size()};
}

}  // namespace

Ragged::Ragged(const std::vector<View>& members, const Context& context)
    : Ragged(copy_of(members, context)) {}

Ragged::Ragged(const View& data, std::optional<Tensor> owner, const RaggedLayout& layout)
    : data_(data), owner_(std::move(owner)), layout_(std::make_shared<RaggedLayout>(layout)) {}

Ragged Ragged::packed(const View& data, const View& shapes, const Context& context) {
  Checks checks("Ragged::packed", context);
  require_numbers(checks, "data", Array::of(data));
  if (shapes.dtype() != DType::int32 && shapes.dtype() != DType::int64) {
    checks.reject_dtype("shapes", Array::of(shapes), "int32 or int64");
  }
  const std::int64_t rank = shapes.rank() == 2 ? shapes.shape()[1] : shapes.rank();
  if (shapes.rank() > 2 || (rank != 1 && rank != 2)) {
    checks.reject_shape("shapes", Array::of(shapes), "(members, 2), (members, 1) or (members,)");
  }
  const TensorUpload upload{data.device(), context};
  const auto layout = RaggedLayout::of_shapes(extents_in(shapes, context), shapes.shape()[0],
                                              static_cast<int>(rank), upload);
  if (const Dims wanted{layout.elements()}; data.shape() != wanted) {
    checks.reject_shape("data", Array::of(data), to_string(wanted) + " for these shapes");
  }
  return {data, std::nullopt, layout.packed(upload)};
}

std::int64_t Ragged::size() const { return layout_->members(); }

View Ragged::operator[](std::int64_t index) const {
  if (index < -size() || index >= size()) {
    throw ArgumentError("Ragged: index is " + std::to_string(index) + ", expected one of " +
                        std::to_string(size()) + " members");
  }
  const std::int64_t member = index < 0 ? index + size() : index;
  const Dims shape = layout_->shape_of(member);
  const std::int64_t step = data_.strides()[0];
  const std::int64_t bytes =
      layout_->offset_of(member) * step * static_cast<std::int64_t>(size_of(dtype()));
  const Dims strides = shape.size() == 2 ? Dims{shape[1] * step, step} : Dims{step};
  const View view(static_cast<const char*>(data_.raw_data()) + bytes, dtype(), shape, strides,
                  device());
  return data_.is_conjugated() ? view.conjugated() : view;
}

Tensor Ragged::pack(const Context& context) const {
  Checks checks("Ragged::pack", context);
  checks.run_on(device());
  return checks.naming_function([&] {
    Tensor result(dtype(), data_.shape(), device(), context);
    copy_ragged(checks.execution(), Array::of(data_), *layout_, Array::of(result),
                layout_->packed(TensorUpload{device(), context}));
    return result;
  });
}

}  // namespace matstack
