#pragma once

#include <cstddef>
#include <exception>
#include <future>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "tidepool/pool_options.h"
#include "tidepool/worker_local.h"

namespace tidepool {

// What a future throws when its task never started: the queue was full, or it waited too long.
class Refused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

class Work {
 public:
  virtual ~Work() = default;
  virtual bool run(const std::stop_token& stop) noexcept = 0;  // False if it threw.
  virtual void refuse(std::exception_ptr why) noexcept = 0;
};

template <typename Function>
decltype(auto) call(Function& function, const std::stop_token& stop) {
  if constexpr (std::is_invocable_v<Function&, std::stop_token>) {
    return function(stop);
  } else {
    return function();
  }
}

template <typename Function>
class PromisedWork final : public Work {
 public:
  using Result = decltype(call(std::declval<Function&>(), std::stop_token()));

  explicit PromisedWork(Function function) : function_(std::move(function)) {}

  std::future<Result> future() { return promise_.get_future(); }

  bool run(const std::stop_token& stop) noexcept override {
    try {
      if constexpr (std::is_void_v<Result>) {
        call(function_, stop);
        promise_.set_value();
      } else {
        promise_.set_value(call(function_, stop));
      }
      return true;
    } catch (...) {
      promise_.set_exception(std::current_exception());
      return false;
    }
  }

  void refuse(std::exception_ptr why) noexcept override { promise_.set_exception(std::move(why)); }

 private:
  Function function_;
  std::promise<Result> promise_;
};

}  // namespace detail

// A pool of threads that sizes itself. Any thread may use it, its own workers too: a task may wait
// for another one, as long as max_workers leaves room for all that wait.
class Pool {
 public:
  // Throws std::invalid_argument unless 1 <= min_workers <= max_workers.
  explicit Pool(const PoolOptions& options = {});

  // Waits for every submitted task.
  ~Pool();

  // Never blocks. The function takes nothing, or a std::stop_token that is set after max_run. The
  // future gives its result, its exception, or Refused.
  template <typename Function>
  auto submit(Function function) {
    auto work = std::make_unique<detail::PromisedWork<Function>>(std::move(function));
    auto future = work->future();
    submit_work(std::move(work));
    return future;
  }

  std::size_t workers() const;

 private:
  class Engine;

  void submit_work(std::unique_ptr<detail::Work> work);

  std::unique_ptr<Engine> engine_;
};

}  // namespace tidepool
