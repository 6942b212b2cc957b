#pragma once

#include <functional>
#include <memory>

namespace tidepool {
namespace detail {

void* worker_local(const void* key, const std::function<std::shared_ptr<void>()>& make);

}  // namespace detail

// A T for each worker, such as a database connection. It must outlive the pools that use it.
//
// Use this rather than thread_local, whose destructors are unreliable with MinGW.
template <typename T>
class WorkerLocal {
 public:
  // The calling worker's T, constructed from `arguments` if this is its first call. It is destroyed
  // on that worker as it retires. If the constructor throws, the next call tries again. Throws
  // std::logic_error on a thread that is not a worker.
  template <typename... Arguments>
  T& get(const Arguments&... arguments) const {
    return *static_cast<T*>(
        detail::worker_local(this, [&] { return std::make_shared<T>(arguments...); }));
  }
};

}  // namespace tidepool
