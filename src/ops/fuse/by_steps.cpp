// Runs a chain of large matrices by single calls. A map is then a pass whose members are elements.
#include <algorithm>
#include <limits>
#include <optional>

#include "core/dtype.h"
#include "frontend/dispatch.h"
#include "frontend/fused.h"
#include "ops/callers.h"
#include "ops/fuse/chain.h"
#include "ops/steps.h"

namespace matstack::detail {
namespace {

/// A stack of matrices, and what keeps its memory unless the caller does.
struct Held {
  Array array;
  std::optional<Tensor> owner{};
};

Held hold(const Tensor& tensor) { return {Array::of(tensor), tensor}; }

/// Makes a tensor for each result, and then for the status.
class Step final : public StepCaller {
 public:
  using StepCaller::StepCaller;

  Array output(const OutputRequest& request) override {
    return Array::of(made.emplace_back(request.dtype, request.shape, request.device, context()));
  }
  std::optional<Array> status(const OutputRequest& request, const FailureText& /*text*/) override {
    return output(request);
  }

  std::vector<Tensor> made;
};

class StepRunner {
 public:
  StepRunner(const Chain& chain, const Dims& batch, Device device, const Context& context)
      : chain_(chain),
        batch_(batch),
        execution_{device, context},
        statuses_(static_cast<std::size_t>(element_count(batch))),
        steps_(statuses_) {}

  ChainResults run(std::span<const FusedArgument> arguments) {
    const std::vector<Link>& links = chain_.links();
    std::vector<std::size_t> last_reader(links.size());
    for (std::size_t i = 0; i < links.size(); ++i) {
      for (const int argument : links[i].arguments) last_reader[argument] = i;
    }
    for (const int output : chain_.outputs()) last_reader[output] = links.size();

    for (std::size_t i = 0; i < links.size(); ++i) {
      const Link& link = links[i];
      if (link.kind != LinkKind::input) {
        values_.push_back(link.kind == LinkKind::step ? step(link) : std::vector{evaluate(link)});
      } else {
        const std::optional<View>& view = arguments[i].view;
        values_.push_back({view ? Held{Array::of(*view)} : number(link, arguments[i].number)});
      }
      for (const int argument : link.arguments) {
        if (last_reader[argument] == i) values_[argument].clear();
      }
    }

    ChainResults results{{}, on_device(statuses_, batch_), on_device(steps_, batch_)};
    const Held failed = converted(results.status, chain_.precision(), 0);
    const double nan = std::numeric_limits<double>::quiet_NaN();
    for (const int output : chain_.outputs()) {
      const Link one{.kind = LinkKind::number, .complex = links[output].complex};
      results.outputs.push_back(
          *map("where", {failed, number(one, {nan, nan}), values_[output][0]}).owner);
    }
    return results;
  }

 private:
  template <class T>
  [[nodiscard]] Tensor on_device(const std::vector<T>& values, const Dims& shape) const {
    return {View(values.data(), shape), execution_.device, execution_.context};
  }

  /// Between int32 and reals, by way of the host. Its last `axes` become those of a matrix.
  [[nodiscard]] Held converted(const Tensor& x, DType dtype, int axes) const {
    std::vector<double> values;
    const auto read = [&](const auto& given) { values.assign(given.begin(), given.end()); };
    if (x.dtype() == DType::int32) read(x.to_vector<std::int32_t>());
    if (x.dtype() == DType::float32) read(x.to_vector<float>());
    if (x.dtype() == DType::float64) read(x.to_vector<double>());
    std::vector<std::int32_t> indices;
    indices.reserve(values.size());
    for (const double value : values) {
      indices.push_back(std::abs(value) < 1e9 ? static_cast<std::int32_t>(value) : -1);
    }
    return as_matrices(dtype == DType::int32 ? on_device(indices, x.shape())
                       : dtype == DType::float64
                           ? on_device(values, x.shape())
                           : on_device(std::vector<float>(values.begin(), values.end()), x.shape()),
                       axes);
  }

  static Held as_matrices(const Tensor& x, int axes) {
    Held held = hold(x);
    for (; axes < 2; ++axes) held.array = held.array.with_axis(0);
    return held;
  }

  [[nodiscard]] Held number(const Link& link, std::complex<double> value) const {
    const std::complex<float> single(value);
    const void* const data =
        chain_.precision() == DType::float32 ? static_cast<const void*>(&single) : &value;
    Held held =
        hold({View(data, chain_.dtype_of(link), {1, 1}), execution_.device, execution_.context});
    held.array.shape = {link.rows, link.cols};
    held.array.strides = {0, 0};
    return held;
  }

  [[nodiscard]] Held map(std::string_view function, const std::vector<Held>& arguments) const {
    std::string text = chain_.precision() == DType::float32 ? "32 0 0 0" : "64 0 0 0";
    std::string positions;
    std::vector<FusedInput> inputs;
    for (const Held& argument : arguments) {
      text += is_complex(argument.array.dtype) ? " input 1 1 1 0" : " input 1 1 0 0";
      positions += ' ' + std::to_string(inputs.size());
      inputs.emplace_back(argument.array);
    }
    const std::string count = std::to_string(inputs.size());
    text += " map " + std::string(function) + ' ' + count + positions + " output " + count + " 0";
    Allocating outputs(execution_.context);
    run_fused(*find_compiled(text), outputs, inputs, execution_.context, Wanted::nothing);
    return hold(outputs[0]);
  }

  /// Of the link's type.
  [[nodiscard]] Held argument(const Link& link, std::size_t which) const {
    const Held& x = values_[link.arguments[which]][0];
    if (!link.complex || is_complex(x.array.dtype)) return x;
    return map("complex", {x, number({LinkKind::number}, 0)});
  }

  [[nodiscard]] Held fresh(const Link& link, const Dims& batch) const {
    return hold({chain_.dtype_of(link), concatenate(batch, {link.rows, link.cols}),
                 execution_.device, execution_.context});
  }

  [[nodiscard]] Held evaluate(const Link& link) const {
    if (link.kind == LinkKind::number) return number(link, link.number);
    if (link.kind == LinkKind::result) return values_[link.arguments[0]][link.place[0]];
    if (link.kind == LinkKind::identity) {
      Held identity = fresh(link, {});
      fill_matrices(execution_, identity.array, 1);
      return identity;
    }
    if (link.kind == LinkKind::map) {
      std::vector<Held> arguments;
      arguments.reserve(link.arguments.size());
      for (const int each : link.arguments) arguments.push_back(values_[each][0]);
      return map(link.function, arguments);
    }
    Held x = argument(link, 0);
    if (link.kind == LinkKind::transpose) return {x.array.transposed(), x.owner};
    if (link.kind == LinkKind::block) {
      return {x.array.narrowed(-2, link.place[0], link.rows).columns(link.place[1], link.cols),
              x.owner};
    }
    const Held y = argument(link, 1);
    Held result = fresh(link, *broadcast(x.array.batch_shape(), y.array.batch_shape()));
    if (link.kind == LinkKind::concat) {
      const auto axis = static_cast<int>(link.place[0]);
      const std::int64_t first = x.array.shape[axis];
      copy_matrices(execution_, x.array, result.array.narrowed(axis, 0, first));
      copy_matrices(execution_, y.array, result.array.narrowed(axis, first, y.array.shape[axis]));
    } else if (x.array.empty() || y.array.empty()) {
      fill_matrices(execution_, result.array, 0);
    } else {
      ops::multiply(execution_, x.array, y.array, result.array);
    }
    return result;
  }

  std::vector<Held> step(const Link& link) {
    const ops::OpSpec& spec = ops::find_spec(link.function);
    Step call(link.options, execution_.context);
    std::vector<Held> inputs;
    int batch_axes = 0;
    for (std::size_t i = 0; i < link.arguments.size(); ++i) {
      const bool holds_indices = spec.inputs[i].kind == ops::Kind::indices;
      const Held& given = values_[link.arguments[i]][0];
      batch_axes = std::max(batch_axes, given.array.rank() - 2);
      Array array =
          inputs
              .emplace_back(holds_indices ? converted(*map("real", {given}).owner, DType::int32, 2)
                                          : argument(link, i))
              .array;
      if (spec.is_vector(i)) {
        for (Dims* x : {&array.shape, &array.strides})
          *x = Dims(std::span(x->begin(), x->end() - 1));
      }
      call.add_input(array);
    }
    spec.run(call);
    if (link.step_number > 0) note_failures(call.made.back(), link.step_number);
    std::vector<Held> results;
    for (const Tensor& made : call.made) {
      const int axes = made.rank() - batch_axes;
      results.push_back(made.dtype() == DType::int32 ? converted(made, chain_.precision(), axes)
                                                     : as_matrices(made, axes));
    }
    return results;
  }

  void note_failures(const Tensor& status, int step_number) {
    Dims strides = batch_;
    for (int axis = -1; axis >= -batch_.size(); --axis) {
      const bool is_own = -axis <= status.rank() && status.shape()[axis] > 1;
      strides[axis] = is_own ? status.strides()[axis] : 0;
    }
    const View spread(status.raw_data(), DType::int32, batch_, strides, status.device());
    const auto found = Tensor(spread, Device::cpu(), execution_.context).to_vector<std::int32_t>();
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (statuses_[i] == 0 && found[i] != 0) statuses_[i] = found[i], steps_[i] = step_number;
    }
  }

  const Chain& chain_;
  Dims batch_;
  Execution execution_;
  std::vector<std::int32_t> statuses_;
  std::vector<std::int32_t> steps_;
  /// For each link, its value or its results.
  std::vector<std::vector<Held>> values_;
};

}  // namespace

ChainResults run_by_steps(const Chain& chain, std::span<const FusedArgument> arguments,
                          const Dims& batch, Device device, const Context& context) {
  return StepRunner(chain, batch, device, context).run(arguments);
}

}  // namespace matstack::detail
