#include "gains.h"

#include <algorithm>
#include <atomic>

namespace matstack::python::accelerate {
namespace {

constinit std::atomic<bool> takes_everything{false};

}  // namespace

Verdict judge(Library /*library*/, const Workload& workload) {
  if (workload.members == 0 || workload.rows == 0 || workload.cols == 0) return Verdict::few;
  if (takes_everything.load(std::memory_order_relaxed)) return Verdict::taken;
  if (workload.members == 1) return Verdict::lone;
  return workload.members < 32 ? Verdict::few : Verdict::taken;
}

void take_everything(bool everything) { takes_everything = everything; }

}  // namespace matstack::python::accelerate
