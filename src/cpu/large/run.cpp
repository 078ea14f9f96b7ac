// The staged algorithms, on the CPU.
#include "cpu/large.h"
#include "cpu/large/stage.h"
#include "staged/problems.h"

namespace matstack::detail::cpu {

template <class Problem>
void run_large(const Launch& launch, const Problem& problem) {
  staged::run_on<large::Stage>(launch, problem);
}

MATSTACK_INSTANTIATE_RUN_LARGE;

}  // namespace matstack::detail::cpu
