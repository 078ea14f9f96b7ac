// One run of a program over a batch, as the back ends see it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/execution.h"
#include "fusion/program.h"
#include "kernels/operand.h"
#include "matstack/error.h"

namespace matstack::detail::fusion {

inline constexpr int kMembersPerSum = 128;

/// Where a port's matrices are.
struct Binding {
  Operand operand{};
  /// Scalars from one round of a scan to the next.
  std::int64_t round_stride = 0;
  /// An input may be a number instead.
  bool is_number = false;
  double number[2] = {};
  /// On the CPU an output may be a row of sums instead, each of kMembersPerSum members.
  bool is_summed = false;

  /// Whether every member reads the same.
  [[nodiscard]] bool is_shared(const Grid& grid) const {
    for (int axis = 0; axis < grid.rank; ++axis) {
      if (operand.step(axis) != 0) return false;
    }
    return true;
  }

  /// Whether the members' matrices are row-major, and lie end to end.
  [[nodiscard]] bool is_dense(const Port& port, const Grid& grid) const {
    std::int64_t stride = port.size();
    for (int axis = grid.last_axis(); axis >= 0; stride *= grid.extents[axis--]) {
      if (grid.extents[axis] > 1 && operand.step(axis) != stride) return false;
    }
    return operand.col_stride == port.parts && operand.row_stride == port.cols * port.parts &&
           (port.parts == 1 || operand.imag_offset == 1);
  }
};

/// The device cannot run this program as one pass. The message says why.
class Unavailable : public Error {
 public:
  using Error::Error;
};

/// What would run a program on a device.
struct Engine {
  std::string description{};
  /// Why single calls would serve better. It is empty if they would not.
  std::string obstacle{};
};

/// A program, and what the engines have made of it.
class Compiled {
 public:
  explicit Compiled(Program program) : program_(std::move(program)) {}

  [[nodiscard]] const Program& program() const { return program_; }

  /// What `make()` gave for this key, which no other type may use. Two threads may both make it,
  /// since a lock that was held meanwhile would outlive a fork().
  template <class Made, class Make>
  const Made& find(const std::string& key, const Make& make) const {
    const Entry* entry = entries_.load(std::memory_order_acquire);
    for (; entry != nullptr; entry = entry->next) {
      if (entry->key == key) return *static_cast<const Made*>(entry->made.get());
    }
    auto* const added = new Entry{key, std::make_shared<const Made>(make()), entries_.load()};
    while (!entries_.compare_exchange_weak(added->next, added)) {
    }
    return *static_cast<const Made*>(added->made.get());
  }

  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() {
    for (const Entry* entry = entries_.load(); entry != nullptr;) {
      delete std::exchange(entry, entry->next);
    }
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const void> made;
    const Entry* next;
  };

  Program program_;
  mutable std::atomic<const Entry*> entries_ = nullptr;
};

struct Pass {
  const Compiled& compiled;
  std::vector<Binding> inputs{};
  std::vector<Binding> outputs{};
  /// Either may be absent. `steps` gets the number of each member's failed step.
  Operand status{};
  Operand steps{};
  /// Of a scan.
  std::int64_t rounds = 1;
};

}  // namespace matstack::detail::fusion
