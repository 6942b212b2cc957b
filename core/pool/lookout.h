#pragma once

#include <atomic>
#include <memory>

#include "core/pool/look_time.h"
#include "core/pool/shared_loop.h"
#include "core/pool/worker.h"

namespace tidepool::core {

// What a worker does between batches. Waking a thread costs more than a tiny request, so under hot
// traffic it stays awake, and runs the loop that the requests come from. Belongs to that worker.
class Lookout {
 public:
  Lookout(Worker& worker, const std::atomic<bool>& has_work);

  // Before a batch of tiny requests from this sink: asks for its loop, if that seems worthwhile.
  void borrow_from(ResultSink& sink);

  // Returns when there is work, or when looking no longer pays.
  void look();

  // Gives back the loop, and looks no more until a sleep proves short.
  void stop();

  // Until the worker is woken.
  void sleep();

 private:
  bool finds_work();

  Worker& worker_;
  const std::atomic<bool>& has_work_;
  LookTime look_time_;
  int batches_ = 0;                       // Since it last stopped, as far as they matter.
  std::shared_ptr<SharedLoop> borrowed_;  // Or asked for.
};

}  // namespace tidepool::core
