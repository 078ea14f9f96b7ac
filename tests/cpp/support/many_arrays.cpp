// An operation for tests alone, with more inputs and results than any call holds without the heap.
// It copies its ten inputs to its ten results, in reverse order.
#include <array>
#include <vector>

#include "frontend/call.h"
#include "frontend/dispatch.h"
#include "ops/spec.h"

namespace matstack::detail::ops {
namespace {

struct ReverseOptions {
  Context context;
};

using In = const Array&;

void reverse_ten(Caller& caller, In a, In b, In c, In d, In e, In f, In g, In h, In i, In j,
                 const ReverseOptions& options) {
  constexpr std::array kNames{"a", "b", "c", "d", "e", "f", "g", "h", "i", "j"};
  const std::array inputs{&a, &b, &c, &d, &e, &f, &g, &h, &i, &j};
  Call call("reverse_ten", caller, options.context);
  for (std::size_t k = 0; k < inputs.size(); ++k) call.matrix(kNames[k], *inputs[k]);
  std::vector<Array> results;
  for (auto input = inputs.rbegin(); input != inputs.rend(); ++input) {
    results.push_back(call.output("out", call.dtype(), {(*input)->rows(), (*input)->cols()}));
  }
  const Array status = call.status();
  call.run([&](const Execution& execution) {
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      copy_matrices(execution, *inputs[inputs.size() - 1 - k], results[k]);
    }
    fill_matrices(execution, status, 0);
  });
}

const Registration kReverseTen(
    reverse_ten, {.name = "reverse_ten",
                  .inputs = {{"a"}, {"b"}, {"c"}, {"d"}, {"e"}, {"f"}, {"g"}, {"h"}, {"i"}, {"j"}},
                  .signature = "(a,A),(b,B),(c,C),(d,D),(e,E),(f,F),(g,G),(h,H),(i,I),(j,J)->"
                               "(j,J),(i,I),(h,H),(g,G),(f,F),(e,E),(d,D),(c,C),(b,B),(a,A)",
                  .can_fail = true});

}  // namespace
}  // namespace matstack::detail::ops
