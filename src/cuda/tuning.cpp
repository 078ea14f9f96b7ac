// Apart from the header, so that trying another value does not compile every kernel again.
#include "cuda/tuning.h"

namespace matstack::detail::cuda {

int warp_budget(bool prefers_small_teams) { return prefers_small_teams ? 20 << 10 : 10 << 10; }

}  // namespace matstack::detail::cuda
