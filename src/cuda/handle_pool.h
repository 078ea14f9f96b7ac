// Vendors' handles and pinned memory are slow to make and unsafe to share, so they are lent in
// turn.
#pragma once

#include <mutex>
#include <utility>

namespace matstack::detail::cuda {

/// The sole use of a `Set` for a device. A new one is value-initialised. None is ever destroyed: by
/// the time statics are, the driver may be gone.
template <class Set>
class Lent {
 public:
  explicit Lent(int device) : entry_(take(device)) {}
  Lent(const Lent&) = delete;
  Lent& operator=(const Lent&) = delete;
  ~Lent() {
    const std::lock_guard lock(mutex_);
    entry_->next_idle = std::exchange(idle_, entry_);
  }

  Set* operator->() const { return &entry_->set; }

 private:
  struct Entry {
    int device;
    Entry* next_idle;
    Set set;
  };

  static Entry* take(int device) {
    const std::lock_guard lock(mutex_);
    for (Entry** link = &idle_; *link != nullptr; link = &(*link)->next_idle) {
      if ((*link)->device == device) return std::exchange(*link, (*link)->next_idle);
    }
    return new Entry{device, nullptr, {}};
  }

  static inline std::mutex mutex_;
  static inline Entry* idle_ = nullptr;

  Entry* entry_;
};

/// A failed call must not leave half a handle in the pool.
template <class Handle, class Create>
Handle created(const Create& create) {
  Handle handle = nullptr;
  create(&handle);
  return handle;
}

}  // namespace matstack::detail::cuda
