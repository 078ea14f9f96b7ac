// Vendors' handles and pinned memory are slow to make and unsafe to share, so a pool lends each to
// one caller at a time.
#pragma once

#include <mutex>
#include <utility>

namespace matstack::detail::cuda {

/// Holds one of a device's `Set`s, and returns it to the pool when it ends. A new Set is
/// value-initialised. None is ever destroyed: by the time statics are, the driver may be gone.
template <class Set>
class Lease {
 public:
  explicit Lease(int device) : entry_(take(device)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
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

/// Returns the handle that `create(&handle)` makes. A failed call must not leave half a handle in
/// the pool.
template <class Handle, class Create>
Handle created(const Create& create) {
  Handle handle = nullptr;
  create(&handle);
  return handle;
}

}  // namespace matstack::detail::cuda
