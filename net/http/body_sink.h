#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "net/error.h"

namespace tidepool::net {

class Exchange;

struct BodyLimit {
  std::uint64_t bytes = 0;
  std::string_view setting;  // The one to raise, for the refusal. It must last for ever.
};

// Takes a request's body as it arrives. Belongs to an I/O thread, and is simply destroyed if the
// rest does not come.
class BodySink {
 public:
  virtual ~BodySink() = default;

  // An error refuses the request.
  virtual std::optional<Error> write(std::string_view bytes) = 0;

  // It has had all of the body, and must answer.
  virtual void finish(Exchange& exchange) = 0;

  // In memory.
  virtual std::size_t held_bytes() const = 0;

  // While it is backed up, nothing is read. It then calls `resume` once, on any thread.
  virtual bool is_backed_up() const { return false; }
  virtual void when_drained(const std::function<void()>& resume) { resume(); }
};

// Keeps the body in memory until it is whole.
class WholeBody final : public BodySink {
 public:
  using Answer = std::function<void(Exchange&, std::string body)>;

  explicit WholeBody(Answer answer) : answer_(std::move(answer)) {}

  std::optional<Error> write(std::string_view bytes) override {
    body_ += bytes;
    return std::nullopt;
  }

  void finish(Exchange& exchange) override { answer_(exchange, std::move(body_)); }
  std::size_t held_bytes() const override { return body_.size(); }

 private:
  const Answer answer_;
  std::string body_;
};

}  // namespace tidepool::net
