#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "net/call.h"

namespace tidepool::net {

// What the pipelines of one server share.
struct CallContext {
  std::shared_ptr<const ServerSettings> settings;
  CallStock stock;
  std::vector<core::Task*> batch;  // Scratch space.
};

// One connection's unanswered requests, in order, and their dealings with the pools. Belongs to the
// I/O thread, and must outlive its calls in pools.
class Pipeline {
 public:
  Pipeline(CallContext& context, Connection& connection, std::uint64_t client,
           const std::string& peer)
      : context_(context), connection_(connection), client_(client), peer_(peer) {}
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { drop_all(); }

  std::size_t size() const { return size_; }
  std::size_t in_pools() const { return in_pools_; }
  std::size_t request_bytes() const { return request_bytes_; }
  std::size_t reply_bytes() const { return reply_bytes_; }
  bool has_answer() const { return head_ && head_->is_answered(); }

  // `route` is one of the current settings'. Nothing runs until submit().
  Call& add_request(const Route& route, std::string_view argument);
  void add_answer(std::string_view wire);

  // Submits what is held, or only the oldest request if that is.
  void submit();
  void submit_oldest();

  // Takes back the requests that have not started, to hold them until the next submit().
  void hold_back();

  // The pool has handed a call back.
  void returned(Call& call);

  // Moves answers from the front to `wire`, until it holds `enough`.
  void take_answers(std::string& wire, std::size_t enough);

  // Stops and forgets every request.
  void cancel();

 private:
  Call& push(Call::State state, std::size_t bytes);
  void pop();
  void drop_all();
  std::vector<core::WorkerPool*> pools_in_use() const;

  CallContext& context_;
  Connection& connection_;
  const std::uint64_t client_;
  const std::string& peer_;

  Call* head_ = nullptr;
  Call* tail_ = nullptr;
  Call* first_held_ = nullptr;  // None before it is held.
  std::size_t size_ = 0;
  std::size_t held_ = 0;
  std::size_t in_pools_ = 0;  // Abandoned ones too.
  std::size_t request_bytes_ = 0;
  std::size_t reply_bytes_ = 0;
  bool holding_back_ = false;
};

}  // namespace tidepool::net
