#include "net/pipeline.h"

#include <algorithm>
#include <utility>

#include "core/worker_pool.h"

namespace tidepool::net {

Call& Pipeline::add_request(const Route& route, std::string_view argument) {
  Call& call = push(Call::State::held, argument.size());
  call.route = &route;
  call.gate = route.gate;
  call.patient = !route.handler;
  call.client = client_;
  call.app = &call.settings->app;
  call.peer = &peer_;
  call.connection = &connection_;
  call.argument += argument;
  request_bytes_ += call.bytes;
  if (held_++ == 0) first_held_ = &call;
  return call;
}

void Pipeline::add_answer(std::string_view wire) {
  push(Call::State::done, wire.size()).reply += wire;
  reply_bytes_ += wire.size();
}

void Pipeline::submit() {
  holding_back_ = false;
  if (held_ == 0) return;
  std::vector<core::Task*>& batch = context_.batch;
  core::WorkerPool* pool = nullptr;
  for (Call* call = first_held_ ? first_held_ : head_; call; call = call->next) {
    if (call->state != Call::State::held) continue;
    if (pool && pool != call->route->pool.get()) {
      pool->submit(batch);
      batch.clear();
    }
    pool = call->route->pool.get();
    call->state = Call::State::in_pool;
    batch.push_back(call);
  }
  in_pools_ += std::exchange(held_, 0);
  if (pool) pool->submit(batch);
  batch.clear();
}

void Pipeline::submit_oldest() {
  if (!head_ || head_->state != Call::State::held) return;
  first_held_ = nullptr;
  --held_;
  ++in_pools_;
  head_->state = Call::State::in_pool;
  core::Task* const task = head_;
  head_->route->pool->submit({&task, 1});
}

void Pipeline::hold_back() {
  if (std::exchange(holding_back_, true)) return;
  for (core::WorkerPool* pool : pools_in_use()) pool->withdraw(client_);
}

void Pipeline::returned(Call& call) {
  --in_pools_;
  if (call.abandoned) return context_.stock.give_back(call, context_.settings);
  if (call.outcome == core::Outcome::withdrawn) {
    call.state = Call::State::held;
    first_held_ = nullptr;
    ++held_;
    return;
  }
  call.state = Call::State::done;
  recycle(call.argument);
  request_bytes_ -= std::exchange(call.bytes, call.reply.size());
  reply_bytes_ += call.bytes;
}

void Pipeline::take_answers(std::string& wire, std::size_t enough) {
  while (has_answer() && wire.size() < enough) {
    head_->append_answer(wire);
    pop();
  }
}

void Pipeline::cancel() {
  for (core::WorkerPool* pool : pools_in_use()) pool->cancel(client_);
  drop_all();
}

Call& Pipeline::push(Call::State state, std::size_t bytes) {
  Call& call = context_.stock.take(context_.settings);
  call.state = state;
  call.bytes = bytes;
  (head_ ? tail_->next : head_) = &call;
  tail_ = &call;
  ++size_;
  return call;
}

void Pipeline::pop() {
  Call& call = *std::exchange(head_, head_->next);
  --size_;
  (call.state == Call::State::done ? reply_bytes_ : request_bytes_) -= call.bytes;
  if (call.state == Call::State::in_pool) {
    call.abandoned = true;
  } else {
    context_.stock.give_back(call, context_.settings);
  }
}

void Pipeline::drop_all() {
  while (head_) pop();
  held_ = 0;
}

std::vector<core::WorkerPool*> Pipeline::pools_in_use() const {
  std::vector<core::WorkerPool*> pools;
  for (const Call* call = head_; call; call = call->next) {
    if (call->state != Call::State::in_pool) continue;
    core::WorkerPool* pool = call->route->pool.get();
    if (std::ranges::find(pools, pool) == pools.end()) pools.push_back(pool);
  }
  return pools;
}

}  // namespace tidepool::net
