// Reduces each line. Long lines are cut into parts of a fixed length, so that threads can share one
// without changing its bits.
#include <algorithm>

#include "core/cache_line.h"
#include "cpu/parallel.h"
#include "toolkit/cpu/blocks.h"
#include "toolkit/problems.h"

namespace matstack::detail {
namespace toolkit {
namespace {

/// The processor's own prefetching starts afresh at each page, and then lags.
void prefetch(const void* base, std::size_t offset, std::size_t bytes) {
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(base) + offset;
  for (std::size_t at = 0; at < bytes; at += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(first + at));
  }
}

/// Stands in for a block whose elements are all the same.
template <class T>
struct Repeated {
  T value;
  T operator[](int) const { return value; }
};

constexpr std::size_t kBytesAhead = 4 << 10;

/// Joins a block of one line to `earlier`.
template <class R, class T, class Second>
StateOf<R, T> fold_along(const R& reducer, StateOf<R, T> earlier, const T* x, Second y,
                         const Block& block) {
  using State = StateOf<R, T>;
  if constexpr (requires { typename R::Prefilter; }) {
    const typename R::Prefilter prefilter;
    const auto rough = fold_along(prefilter, prefilter.template start<T>(), x, y, block);
    if (reducer.absorb(earlier, rough, x, block.position)) return earlier;
    for (int i = 0; i < block.count; ++i) {
      earlier = reducer.combine(earlier, reducer.lift(x[i], y[i], block.position + i));
    }
    return earlier;
  } else {
    return vectorised([=, count = block.count] {
      // Enough independent sums to hide the latency of each.
      constexpr int kLanes = std::is_class_v<State> ? 8 : 256 / sizeof(State);
      // A struct takes shuffles to load and store, so four elements are joined before it is
      // touched.
      constexpr int kStep = std::is_class_v<State> ? 4 * kLanes : kLanes;
      State lanes[kLanes];
      std::fill_n(lanes, kLanes, reducer.template start<T>());
      const auto lift = [&](int i) { return reducer.lift(x[i], y[i], 0); };
      const auto pair = [&](int i) { return reducer.combine(lift(i), lift(i + kLanes)); };
      const auto step = [&](int i) {
        return kStep == kLanes ? lift(i) : reducer.combine(pair(i), pair(i + 2 * kLanes));
      };
      int first = 0;
      for (; first + kStep <= count; first += kStep) {
        prefetch(x + first, kBytesAhead, kStep * sizeof(T));
        MATSTACK_INDEPENDENT
        for (int i = 0; i < kLanes; ++i) lanes[i] = reducer.combine(lanes[i], step(first + i));
      }
      for (; first < count; first += kLanes) {
        const int width = std::min(kLanes, count - first);
        MATSTACK_INDEPENDENT
        for (int i = 0; i < width; ++i) lanes[i] = reducer.combine(lanes[i], lift(first + i));
      }
      for (int half = kLanes / 2; half > 0; half /= 2) {
        MATSTACK_INDEPENDENT
        for (int i = 0; i < half; ++i) lanes[i] = reducer.combine(lanes[i], lanes[half + i]);
      }
      return reducer.combine(earlier, lanes[0]);
    });
  }
}

/// Reduces whole lines in turn. With constant lengths and steps, several share a vector.
template <class R, class T>
void fold_lines(const R& reducer, StateOf<R, T>* states, StridedLines x, StridedLines y, int count,
                int length) {
  using State = StateOf<R, T>;
  const auto fold = [=](int known_length, std::int64_t to_next_line, std::int64_t step) {
    constexpr int kStrip = 16;
    for (int begin = 0; begin < count; begin += kStrip) {
      const T* const first = static_cast<const T*>(x.first) + begin * to_next_line;
      if (to_next_line == known_length) {
        prefetch(first, kBytesAhead, sizeof(T) * kStrip * known_length);
      }
      const int lines = std::min(kStrip, count - begin);
      MATSTACK_INDEPENDENT
      for (int line = 0; line < lines; ++line) {
        const T* const second = static_cast<const T*>(y.first) + (begin + line) * y.to_next_line;
        State state = reducer.template start<T>();
#pragma GCC unroll 4
        for (int i = 0; i < known_length; ++i) {
          const T own = first[line * to_next_line + i * step];
          state = reducer.combine(state, reducer.lift(own, second[i * y.to_next_position], i));
        }
        states[begin + line] = state;
      }
    }
  };
  vectorised([=] {
    if constexpr (std::is_base_of_v<Sum, R> || !std::is_class_v<State>) {
      if (x.to_next_position == 1 && x.to_next_line == length) {
        if (length == 2) return fold(2, 2, 1);
        if (length == 3) return fold(3, 3, 1);
        if (length == 4) return fold(4, 4, 1);
      }
    }
    fold(length, x.to_next_line, x.to_next_position);
  });
}

/// A reducer's loops, with their types erased so that the engine is compiled once.
struct Loops {
  std::size_t state_bytes;
  void (*start)(const Reducer&, void* states, int count);
  void (*fold)(const Reducer&, void* states, const void* x, const void* y, const Block&,
               const void* next_x);
  /// Null for a reducer that ignores y, or seldom has the same one all along a line.
  void (*fold_with_one)(const Reducer&, void* state, const void* x, const void* y, const Block&);
  void (*fold_lines)(const Reducer&, void* states, StridedLines x, StridedLines y, int count,
                     int length);
  void (*combine)(const Reducer&, void* states, const void* others, int count);
  void (*finish)(const Reducer&, const void* states, void* out, int count);
};

template <class R, class T>
void fold_with_one(const Reducer& chosen, void* memory, const void* x, const void* y,
                   const Block& block) {
  auto& state = *static_cast<StateOf<R, T>*>(memory);
  state = fold_along(std::get<R>(chosen), state, static_cast<const T*>(x),
                     Repeated<T>{*static_cast<const T*>(y)}, block);
}

template <class R, class T>
Loops loops_of() {
  using State = StateOf<R, T>;
  decltype(Loops::fold_with_one) with_one = nullptr;
  if constexpr (std::is_base_of_v<OfDifferences, R>) with_one = fold_with_one<R, T>;
  return {
      sizeof(State),
      [](const Reducer& chosen, void* states, int count) {
        std::fill_n(static_cast<State*>(states), count, std::get<R>(chosen).template start<T>());
      },
      [](const Reducer& chosen, void* memory, const void* first, const void* second,
         const Block& block, const void* next) {
        const R reducer = std::get<R>(chosen);
        auto* const states = static_cast<State*>(memory);
        const T* const x = static_cast<const T*>(first);
        const T* const y = static_cast<const T*>(second);
        if (!block.across) {
          *states = fold_along(reducer, *states, x, y, block);
          return;
        }
        vectorised([=, count = block.count, position = block.position] {
          constexpr int kStrip = 256 / sizeof(T);
          for (int begin = 0; begin < count; begin += kStrip) {
            prefetch(next, begin * sizeof(T), kStrip * sizeof(T));
            const int end = std::min(begin + kStrip, count);
            MATSTACK_INDEPENDENT
            for (int i = begin; i < end; ++i) {
              states[i] = reducer.combine(states[i], reducer.lift(x[i], y[i], position));
            }
          }
        });
      },
      with_one,
      [](const Reducer& chosen, void* states, StridedLines x, StridedLines y, int count,
         int length) {
        fold_lines<R, T>(std::get<R>(chosen), static_cast<State*>(states), x, y, count, length);
      },
      [](const Reducer& chosen, void* memory, const void* others, int count) {
        auto* const states = static_cast<State*>(memory);
        for (int i = 0; i < count; ++i) {
          states[i] = std::get<R>(chosen).combine(states[i], static_cast<const State*>(others)[i]);
        }
      },
      [](const Reducer& chosen, const void* states, void* out, int count) {
        vectorised([=, reducer = std::get<R>(chosen)] {
          MATSTACK_INDEPENDENT
          for (int i = 0; i < count; ++i) {
            static_cast<FinishOf<R, T>*>(out)[i] =
                reducer.template finish<T>(static_cast<const State*>(states)[i]);
          }
        });
      }};
}

class Engine {
 public:
  Engine(const Launch& launch, const ReduceProblem& problem, const Loops& loops)
      : launch_(launch),
        problem_(problem),
        loops_(loops),
        lines_(launch.grid.count),
        length_(problem.x.operand.rows),
        across_(prefers_across(problem.x, launch.grid)),
        capacity_(static_cast<int>(kBlockBytes /
                                   std::max(size_of(problem.x.dtype), size_of(problem.out.dtype)))),
        width_(across_ ? static_cast<int>(std::min<std::int64_t>(capacity_, lines_)) : 1),
        groups_((lines_ - 1) / width_ + 1),
        part_length_(across_ ? kPartAcross : kPartAlong),
        parts_(std::max<std::int64_t>(length_ - 1, 0) / part_length_ + 1),
        saved_(parts_ > 1 ? parts_ * lines_ * loops.state_bytes : 0, launch.execution) {}

  void run() const {
    const auto elements = static_cast<double>(width_ * std::min(length_, part_length_));
    const cpu::Workload workload{.items = groups_ * parts_,
                                 .nanoseconds_per_item = 30 + 0.2 * elements,
                                 .scratch_bytes = 3 * kBlockBytes + width_ * loops_.state_bytes};
    cpu::parallel_for(launch_.execution, workload, [&](auto begin, auto end, void* scratch) {
      const int most =
          across_ ? width_ : static_cast<int>(std::min<std::int64_t>(capacity_, length_));
      const BlockAccess x(problem_.x, launch_.grid, scratch, 0, most);
      const BlockAccess y(problem_.y, launch_.grid, scratch, 1, most);
      void* const states = static_cast<char*>(scratch) + 3 * kBlockBytes;
      for (std::int64_t item = begin; item < end; ++item) {
        const Block lines = group(item % groups_);
        const std::int64_t part = item / groups_;
        fold_part(x, y, lines, part, states);
        if (parts_ == 1) {
          finish(lines, states, scratch);
        } else {
          std::memcpy(saved(lines, part), states, lines.count * loops_.state_bytes);
        }
      }
    });
    if (parts_ > 1) join_parts();
  }

 private:
  static constexpr std::int64_t kPartAlong = 32 << 10;
  static constexpr std::int64_t kPartAcross = 1 << 10;

  [[nodiscard]] Block group(std::int64_t index) const {
    const std::int64_t first = index * width_;
    return {first, 0, static_cast<int>(std::min<std::int64_t>(width_, lines_ - first)), true};
  }

  [[nodiscard]] void* saved(const Block& lines, std::int64_t part) const {
    return static_cast<char*>(saved_.data()) + (part * lines_ + lines.line) * loops_.state_bytes;
  }

  void fold_part(const BlockAccess& x, const BlockAccess& y, const Block& lines, std::int64_t part,
                 void* states) const {
    if (across_ && !problem_.x.interleaves(launch_.grid) && length_ <= kLongestShortLine) {
      const auto first = x.strided_lines(lines), second = y.strided_lines(lines);
      if (first && second) {
        return loops_.fold_lines(*problem_.reducer, states, *first, *second, lines.count,
                                 static_cast<int>(length_));
      }
    }
    const Operand& second = problem_.y.operand;
    const bool one_y = !across_ && loops_.fold_with_one != nullptr &&
                       (!second.present() || second.row_stride == 0);
    loops_.start(*problem_.reducer, states, lines.count);
    const std::int64_t end = std::min(length_, (part + 1) * part_length_);
    for (std::int64_t at = part * part_length_; at < end; at += across_ ? 1 : capacity_) {
      const auto along = static_cast<int>(std::min<std::int64_t>(capacity_, end - at));
      const Block block{lines.line, at, across_ ? lines.count : along, across_};
      if (one_y) {
        loops_.fold_with_one(*problem_.reducer, states, x.read(block),
                             y.read({lines.line, at, 1, false}), block);
        continue;
      }
      const Block next{block.line, std::min(at + 1, end - 1), block.count, true};
      loops_.fold(*problem_.reducer, states, x.read(block), y.read(block), block,
                  across_ ? x.address(next) : nullptr);
    }
  }

  void finish(const Block& lines, const void* states, void* scratch) const {
    BlockAccess(problem_.out, launch_.grid, scratch, 2, width_).write(lines, [&](void* out) {
      loops_.finish(*problem_.reducer, states, out, lines.count);
    });
  }

  void join_parts() const {
    const cpu::Workload workload{.items = groups_,
                                 .nanoseconds_per_item = static_cast<double>((5 + width_) * parts_),
                                 .scratch_bytes = 3 * kBlockBytes};
    cpu::parallel_for(launch_.execution, workload, [&](auto begin, auto end, void* scratch) {
      for (std::int64_t index = begin; index < end; ++index) {
        const Block lines = group(index);
        for (std::int64_t part = 1; part < parts_; ++part) {
          loops_.combine(*problem_.reducer, saved(lines, 0), saved(lines, part), lines.count);
        }
        finish(lines, saved(lines, 0), scratch);
      }
    });
  }

  const Launch& launch_;
  const ReduceProblem& problem_;
  Loops loops_;
  std::int64_t lines_;
  std::int64_t length_;
  bool across_;
  /// Elements in a block, and lines in a group.
  int capacity_;
  int width_;
  std::int64_t groups_;
  std::int64_t part_length_;
  std::int64_t parts_;
  Buffer saved_;
};

}  // namespace
}  // namespace toolkit

template <>
void cpu::run(const Launch& launch, const toolkit::ReduceProblem& problem) {
  toolkit::Loops loops{};
  toolkit::visit_choice(*problem.reducer, problem.x.dtype,
                        [&]<class R, class T>(const R&, std::type_identity<T>) {
                          loops = toolkit::loops_of<R, T>();
                        });
  toolkit::Engine(launch, problem, loops).run();
}

}  // namespace matstack::detail
