// Times the C++ API beside Eigen, a LAPACK loop and MKL's compact routines, on one thread. A
// benchmark is named op/type/n/contender, and its time is for one matrix.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <map>

#include "suite.h"

namespace {

/// The usual report goes to stderr. stdout gets a table, with the fastest of any repetitions.
class TableReporter : public benchmark::ConsoleReporter {
 public:
  TableReporter() : ConsoleReporter(OO_None) { SetOutputStream(&std::cerr); }

  void ReportRuns(const std::vector<Run>& runs) override {
    ConsoleReporter::ReportRuns(runs);
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration || !(run.cpu_accumulated_time > 0)) continue;
      const std::string name = run.run_name.function_name;
      const std::size_t slash = name.rfind('/');
      double& best = times_[name.substr(0, slash)][name.substr(slash + 1)];
      best = best == 0 ? run.GetAdjustedCPUTime() : std::min(best, run.GetAdjustedCPUTime());
    }
  }

  void Finalize() override {
    std::puts(
        "| Function | Type | n | matstack, ns | Eigen, ns | LAPACK loop, ns | MKL compact, ns |");
    std::puts("|---|---|---|---|---|---|---|");
    for (const auto& [cell, times] : times_) {
      std::printf("| ");
      for (const char letter : cell) letter == '/' ? std::printf(" | ") : std::putchar(letter);
      for (const char* contender : {"matstack", "eigen", "lapack", "mkl_compact"}) {
        times.contains(contender) ? std::printf(" | %.4g", times.at(contender)) : std::printf(" |");
      }
      std::puts(" |");
    }
  }

 private:
  std::map<std::string, std::map<std::string, double>> times_;
};

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  bench::for_each_type([]<class T>(T) {
    bench::add_matstack<T>();
    bench::add_eigen<T>();
    bench::add_lapack<T>();
    if constexpr (BENCH_WITH_MKL) bench::add_mkl_compact<T>();
  });
  TableReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
}
