// A call of a fused function from C++.
#include <algorithm>
#include <map>
#include <mutex>

#include "core/dtype.h"
#include "frontend/checks.h"
#include "frontend/fused.h"
#include "ops/fuse/chain.h"

namespace matstack::detail {

/// A function's traces, by the precision and each argument's rows, columns and field.
class Chains {
 public:
  std::shared_ptr<const Chain> find(DType precision, const std::vector<Link>& inputs,
                                    const TraceFunction& function) {
    std::vector<std::int64_t> key{static_cast<std::int64_t>(precision)};
    for (const Link& input : inputs) key.insert(key.end(), {input.rows, input.cols, input.complex});
    std::unique_lock lock(mutex_);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    lock.unlock();
    auto chain = std::make_shared<const Chain>(precision, inputs, function);
    lock.lock();
    return known_.emplace(key, std::move(chain)).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::vector<std::int64_t>, std::shared_ptr<const Chain>> known_;
};

namespace {

/// Hands a pass the arrays that were made for it.
class Prepared final : public Caller {
 public:
  explicit Prepared(std::span<const MutableView> views) : views_(views) {}

  Array output(const OutputRequest& /*request*/) override { return Array::of(views_[next_++]); }
  std::optional<Array> status(const OutputRequest& request, const FailureText& /*text*/) override {
    return output(request);
  }

 private:
  std::span<const MutableView> views_;
  std::size_t next_ = 0;
};

class CppCall : Checks {
 public:
  CppCall(Chains& chains, const TraceFunction& function, std::span<const FusedArgument> arguments,
          const Context& context)
      : Checks("fuse", context), arguments_(arguments) {
    std::optional<DType> precision;
    std::vector<Link> inputs;
    arrays_.reserve(arguments.size());
    for (const FusedArgument& argument : arguments) {
      if (!argument.view) {
        inputs.push_back({.kind = LinkKind::input, .complex = argument.is_complex});
        inputs_.emplace_back(argument.number);
        continue;
      }
      const std::string name = "argument " + std::to_string(inputs.size());
      const Array& x = arrays_.emplace_back(Array::of(*argument.view));
      if (!is_floating(x.dtype) || real_dtype(x.dtype) != precision.value_or(real_dtype(x.dtype))) {
        reject_dtype(name.c_str(), x, "a floating type, of one precision with the others");
      }
      if (x.rank() < 2) reject_shape(name.c_str(), x, "at least 2 axes, (..., rows, columns)");
      require_addressable(name.c_str(), x);
      const std::optional<Dims> batch = broadcast(batch_, x.batch_shape());
      if (!batch)
        reject_shape(name.c_str(), x, "batch axes that broadcast with " + to_string(batch_));
      batch_ = *batch;
      precision = real_dtype(x.dtype);
      inputs.push_back({LinkKind::input, x.rows(), x.cols(), is_complex(x.dtype)});
      inputs_.emplace_back(x);
    }
    if (!precision) reject("no argument is an array");
    chain_ = chains.find(*precision, inputs, function);
  }

  FusedOutcome allocating() {
    ChainResults results = naming_function([&] { return run(); });
    return {std::move(results.outputs), results.status, [chain = chain_, steps = results.steps] {
              const auto numbers = steps.to_vector<std::int32_t>();
              return chain->failure_text(*std::ranges::find_if(numbers, std::identity()));
            }};
  }

  void into(std::span<const MutableView> given) {
    const std::size_t count = chain_->outputs().size();
    if (given.size() != count + 1) {
      reject("got " + std::to_string(given.size() - 1) + " results, expected " +
             std::to_string(count));
    }
    bool is_direct = has_pass();
    for (std::size_t i = 0; i <= count; ++i) {
      const std::string name = i < count ? "result " + std::to_string(i) : "status";
      const Array x = Array::of(given[i]);
      const DType dtype = i < count ? chain_->dtype_of(output(i)) : DType::int32;
      const Dims shape = i < count ? shape_of(i) : batch_;
      if (x.dtype != dtype) reject_dtype(name.c_str(), x, to_string(dtype));
      if (x.shape != shape) reject_shape(name.c_str(), x, to_string(shape));
      require_writable(name.c_str(), x);
      for (std::size_t earlier = 0; earlier < i; ++earlier) {
        if (may_overlap(x, Array::of(given[earlier]))) {
          reject(name + " overlaps another output, expected memory of its own");
        }
      }
      const auto overlaps = [&](const Array& input) { return may_overlap(x, input); };
      is_direct = is_direct && x.is_contiguous() && std::ranges::none_of(arrays_, overlaps);
    }
    naming_function([&] {
      if (is_direct) return run_pass(given, Wanted::status);
      const ChainResults results = run();
      for (std::size_t i = 0; i < count; ++i)
        copy(results.outputs[i], given[i], execution().context);
      copy(results.status, given.back(), execution().context);
    });
  }

 private:
  [[nodiscard]] const Link& output(std::size_t i) const {
    return chain_->links()[chain_->outputs()[i]];
  }
  [[nodiscard]] Dims shape_of(std::size_t i) const {
    return concatenate(batch_, {output(i).rows, output(i).cols});
  }
  [[nodiscard]] bool has_pass() const {
    return chain_->pass() != nullptr &&
           engine_for(*chain_->pass(), execution().device.is_cuda()).obstacle.empty();
  }

  void run_pass(std::span<const MutableView> views, Wanted wanted) const {
    Prepared caller(views);
    run_fused(*chain_->pass(), caller, inputs_, execution().context, wanted);
  }

  [[nodiscard]] ChainResults run() const {
    const auto [device, context, caller] = execution();
    if (!has_pass()) return run_by_steps(*chain_, arguments_, batch_, device, context);
    ChainResults results{
        {}, {DType::int32, batch_, device, context}, {DType::int32, batch_, device, context}};
    for (std::size_t i = 0; i < chain_->outputs().size(); ++i) {
      results.outputs.emplace_back(chain_->dtype_of(output(i)), shape_of(i), device, context);
    }
    std::vector<MutableView> views(results.outputs.begin(), results.outputs.end());
    views.insert(views.end(), {results.status, results.steps});
    run_pass(views, Wanted::status_and_steps);
    return results;
  }

  std::span<const FusedArgument> arguments_;
  std::vector<Array> arrays_;
  std::vector<FusedInput> inputs_;
  Dims batch_;
  std::shared_ptr<const Chain> chain_;
};

}  // namespace

std::shared_ptr<Chains> make_chains() { return std::make_shared<Chains>(); }

std::optional<FusedOutcome> call_fused(Chains& chains, const TraceFunction& function,
                                       std::initializer_list<FusedArgument> arguments,
                                       std::span<const MutableView> given, const Context& context) {
  CppCall call(chains, function, arguments, context);
  if (given.empty()) return call.allocating();
  call.into(given);
  return std::nullopt;
}

}  // namespace matstack::detail
